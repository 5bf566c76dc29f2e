//! Wraps core modules into components, for `scripts/build-policies`.

use std::error::Error;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let (pairs @ [_, ..], []) = arguments.as_chunks() else {
        return Err("usage: componentize MODULE COMPONENT [MODULE COMPONENT]...".into());
    };
    for [module, component] in pairs {
        fs::write(component, paddock_policy::componentize(&fs::read(module)?)?)?;
    }
    Ok(())
}
