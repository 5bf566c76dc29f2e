//! The `#[policy]` attribute, which `paddock-sdk` exports and documents.
//!
//! It needs only a type and some method names, so it reads tokens and spares policies a parser.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

const HOOKS: [&str; 5] = ["labels", "naming", "rollout", "deletion", "scaling"];

#[proc_macro_attribute]
pub fn policy(arguments: TokenStream, mut item: TokenStream) -> TokenStream {
    let exports = if arguments.is_empty() { exports(item.clone()) } else { Err("takes no arguments") };
    // The item is kept either way, so that editors go on working inside it.
    item.extend(exports.unwrap_or_else(|problem| code(&format!("::core::compile_error!(\"#[policy] {problem}\");"))));
    item
}

fn exports(item: TokenStream) -> Result<TokenStream, &'static str> {
    const MISPLACED: &str = "belongs on an `impl Policy for YourType` block";
    let tokens: Vec<TokenTree> = item.into_iter().collect();
    let after_for = tokens.iter().position(|token| is(token, "for")).ok_or(MISPLACED)? + 1;
    let [policy @ .., TokenTree::Group(body)] = &tokens[after_for..] else { return Err(MISPLACED) };
    let body: Vec<TokenTree> = body.stream().into_iter().collect();
    let is_written = |hook: &&str| body.windows(2).any(|pair| is(&pair[0], "fn") && is(&pair[1], hook));
    let hooks: Vec<&str> = HOOKS.into_iter().filter(is_written).collect();
    if hooks.is_empty() {
        return Err("needs a hook: `labels`, `naming`, `rollout`, `deletion` or `scaling`");
    }
    let mut arguments: TokenStream = policy.iter().cloned().collect();
    arguments.extend(code(&format!("; settings {}", hooks.join(" "))));
    let mut call = code("::paddock_sdk::__export!");
    call.extend([TokenTree::Group(Group::new(Delimiter::Brace, arguments))]);
    Ok(call)
}

fn is(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == word)
}

fn code(text: &str) -> TokenStream {
    text.parse().unwrap_or_default()
}
