//! The order of core's modules. Each names only itself and those before it, by their own paths.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};

use super::paths::{OwnPath, declared_modules, own_paths};

const ORDER: [&str; 17] = [
    "protocol",
    "memory",
    "schema",
    "auth",
    "store",
    "relay",
    "call",
    "handler",
    "registry",
    "tool",
    "resource",
    "prompt",
    "completion",
    "subscription",
    "server",
    "adapter",
    "testing",
];

/// A module in `lib.rs` that only gathers names for users, as the root itself does.
const REEXPORTS: &str = "plugin";

/// The breaches in the source folder `src`.
pub(super) fn faults(src: &Path) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for file in sources(src)? {
        faults.extend(faults_in(file.strip_prefix(src)?, &fs::read_to_string(&file)?)?);
    }
    faults.sort();
    Ok(faults)
}

fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(sources(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    Ok(files)
}

fn faults_in(file: &Path, text: &str) -> Result<Vec<String>> {
    let shown = file.display();
    let code = text.parse().map_err(|error| anyhow!("{shown} is not Rust: {error}"))?;
    let missing = |module: &str| format!("{shown}: `{module}` is missing from core's order");
    if file == Path::new("lib.rs") {
        let mut modules = declared_modules(code);
        modules.retain(|module| module != REEXPORTS && rank(module).is_none());
        return Ok(modules.iter().map(|module| missing(module)).collect());
    }
    let stem = file.with_extension("");
    let modules: Vec<_> = stem.iter().filter(|part| *part != "mod").collect();
    let module = modules[0].to_string_lossy();
    let Some(own_rank) = rank(&module) else { return Ok(vec![missing(&module)]) };
    let describe = |path: OwnPath| {
        let breach = breach(&path, own_rank)?;
        Some(format!("{shown}:{}: `{}` {breach}", path.line, path.segments.join("::")))
    };
    Ok(own_paths(code, modules.len()).into_iter().filter_map(describe).collect())
}

fn breach(path: &OwnPath, own_rank: usize) -> Option<String> {
    let own = ORDER[own_rank];
    if path.segments[0] != "crate" {
        let steps_up = path.segments.iter().filter(|segment| *segment == "super").count();
        return (steps_up >= path.depth)
            .then(|| format!("leaves `{own}` through the crate's root"));
    }
    match path.segments.get(1).and_then(|module| rank(module)) {
        None => Some("goes through the crate's root; name the item by its own path".into()),
        Some(named) if named > own_rank => {
            Some(format!("runs against the order: `{}` comes after `{own}`", ORDER[named]))
        }
        Some(_) => None,
    }
}

fn rank(module: &str) -> Option<usize> {
    ORDER.iter().position(|known| *known == module)
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::{faults, faults_in};

    #[track_caller]
    fn assert_fails(file: &str, code: &str, words: &str) {
        let faults = faults_in(Path::new(file), code).unwrap();
        assert!(matches!(&faults[..], [only] if only.contains(words)), "{code}: {faults:?}");
    }

    #[test]
    fn a_later_module_fails_wherever_it_is_named() {
        for code in [
            "use crate::server::Server;",
            "pub(crate) use crate::server as later;",
            "use crate::{auth::{a, b}, server::{self}};",
            "use {std::fmt, crate::{{server::Server}}};",
            "use crate::server::*;",
            "use crate::r#server::Server;",
            "fn f() { let _ = Vec::<crate::server::Server>::new(); }",
            "fn f(_: <u8 as crate::server::Trait>::Item) {}",
            "fn f() { crate::auth::make::<crate::server::Server>(); }",
            "struct S(pub (crate::server::Server, u8));",
            "struct S { field:crate::server::Server }",
            "fn f() { println!(\"{}\", crate::server::NAME); }",
            "macro_rules! m { () => { $crate::server::start() }; }",
            "#[cfg(test)] mod tests { use crate::server::Server; }",
        ] {
            assert_fails("call/context.rs", code, "`server` comes after `call`");
        }
    }

    #[test]
    fn a_path_through_the_root_fails() {
        for code in [
            "use crate::Context;",
            "use crate::{call::context, Context};",
            "use crate::ask::Form;",
            "use crate::plugin::Plugin;",
            "use crate::*;",
            "use crate as root;",
            "use crate::{self as root};",
            "extern crate self as root;",
            "fn f(_: &crate::Context) {}",
            "macro_rules! m { () => { $crate::Context }; }",
            "macro_rules! m { ($module:ident) => { $crate::$module::Item }; }",
        ] {
            assert_fails("server/mod.rs", code, "goes through the crate's root");
        }
    }

    #[test]
    fn a_chain_of_super_that_leaves_the_module_fails() {
        for (file, code) in [
            ("prompt.rs", "use super::Server;"),
            ("call/mod.rs", "use super::*;"),
            ("call/mod.rs", "use self::super::protocol::Message;"),
            ("call/peer.rs", "fn f(_: super::super::server::Server) {}"),
            ("call/peer.rs", "use super::{context, super::Server};"),
            ("call/ask/form.rs", "use super::super::super::Server;"),
            ("prompt.rs", "mod tests { use super::super::Server; }"),
            ("prompt.rs", "mod tests {} use super::Server;"),
        ] {
            assert_fails(file, code, "leaves");
        }
    }

    #[test]
    fn a_module_that_the_order_lacks_fails() {
        assert_fails("extra/deep.rs", "", "`extra` is missing");
        assert_fails("plugin.rs", "", "`plugin` is missing");
        assert_fails("lib.rs", "mod call; pub mod plugin {} mod extra {}", "`extra` is missing");
    }

    #[test]
    fn own_and_earlier_modules_pass_and_so_does_text() {
        let code = r##"
            //! See [`crate::Server`].
            extern crate alloc;
            use crate::{call::context::Context, protocol::{self, json::*},};
            use super::{super::peer, Form};
            /** crate::server::Server */ // crate::Server
            pub(crate) fn f(&self) -> [&str; 2] { ["crate::Server", r#"super::super::super"#] }
            pub(in crate::call) struct S(pub(super) u8);
            mod tests { use super::super::super::*; }
        "##;
        assert_eq!(faults_in(Path::new("call/ask/form.rs"), code).unwrap(), [""; 0]);
    }

    #[test]
    fn a_breach_deep_in_a_folder_is_named_by_file_and_line() {
        let src = tempfile::tempdir().unwrap();
        let file = Path::new("call").join("ask").join("form.rs");
        fs::create_dir_all(src.path().join("call/ask")).unwrap();
        fs::write(src.path().join(&file), "use crate::{\n    auth,\n    tool::Tool,\n};").unwrap();
        let fault = "3: `crate::tool::Tool` runs against the order: `tool` comes after `call`";
        assert_eq!(faults(src.path()).unwrap(), [format!("{}:{fault}", file.display())]);
    }
}
