//! Wraps a core module into a component, for `scripts/build-policies`.

use std::{env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [module, component] = &arguments[..] else {
        return Err("usage: componentize MODULE COMPONENT".into());
    };
    Ok(fs::write(component, paddock_policy::componentize(&fs::read(module)?)?)?)
}
