//! Finds the paths by which a source file names its own crate.
//!
//! It reads tokens rather than a syntax tree, since a macro's body has no tree.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// A path that starts with `crate`, `$crate`, `super` or `self`.
pub(super) struct OwnPath {
    pub(super) line: usize,
    /// How many modules deep it stands, counted from the crate's root.
    pub(super) depth: usize,
    pub(super) segments: Vec<String>,
}

/// The paths in `code`, which is `depth` modules deep. A `use` tree gives one for each leaf.
pub(super) fn own_paths(code: TokenStream, depth: usize) -> Vec<OwnPath> {
    let tokens: Vec<_> = code.into_iter().collect();
    let (mut found, mut rest) = (Vec::new(), tokens.as_slice());
    loop {
        rest = match rest {
            [] => return found,
            [word, TokenTree::Group(scope), after @ ..]
                if is(word, "pub") && is_visibility(scope) =>
            {
                after
            }
            [word, _, TokenTree::Group(body), after @ ..] if is(word, "mod") => {
                found.extend(own_paths(body.stream(), depth + 1));
                after
            }
            // `extern crate self as name` is another name for the root, so it goes on as `crate`.
            [word, _, name, after @ ..]
                if is(word, "extern") && is(&rest[1], "crate") && !is(name, "self") =>
            {
                after
            }
            [TokenTree::Group(group), after @ ..] => {
                found.extend(own_paths(group.stream(), depth));
                after
            }
            [first, ..] if ["crate", "super", "self"].iter().any(|word| is(first, word)) => {
                read_tree(rest, Vec::new(), depth, &mut found)
            }
            [_, after @ ..] => after,
        };
    }
}

/// The modules that `code` declares at its top level, in order.
pub(super) fn declared_modules(code: TokenStream) -> Vec<String> {
    let tokens: Vec<_> = code.into_iter().collect();
    tokens.windows(2).filter(|pair| is(&pair[0], "mod")).map(|pair| name(&pair[1])).collect()
}

/// Reads the path or `use` tree that `tokens` begin with, and returns what follows it.
fn read_tree<'t>(
    tokens: &'t [TokenTree],
    mut segments: Vec<String>,
    depth: usize,
    found: &mut Vec<OwnPath>,
) -> &'t [TokenTree] {
    let [first, after @ ..] = tokens else { return tokens };
    if let TokenTree::Group(branches) = first {
        let branches: Vec<_> = branches.stream().into_iter().collect();
        for branch in branches.split(|token| is(token, ",")) {
            read_tree(branch, segments.clone(), depth, found);
        }
        return after;
    }
    segments.push(name(first));
    match after {
        [one, two, more @ ..] if is(one, ":") && is(two, ":") => {
            read_tree(more, segments, depth, found)
        }
        _ => {
            found.push(OwnPath { line: first.span().start().line, depth, segments });
            after
        }
    }
}

/// Tells `pub(crate)` and `pub(in path)`, which import nothing, from a field whose type is a tuple.
fn is_visibility(group: &Group) -> bool {
    let inside: Vec<_> = group.stream().into_iter().collect();
    group.delimiter() == Delimiter::Parenthesis
        && inside.first().is_some_and(|first| inside.len() == 1 || is(first, "in"))
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        TokenTree::Group(_) | TokenTree::Literal(_) => false,
    }
}

fn name(token: &TokenTree) -> String {
    token.to_string().trim_start_matches("r#").to_owned()
}
