//! The check in `xtask/openapi`, in which a validator that is not ours judges the gateway's requests.

use std::{
    path::{self, PathBuf},
    process::Command,
};

use anyhow::{Result, bail};

use crate::run::{cargo, root, run, target_directory};

pub(crate) fn check(arguments: &[String]) -> Result<()> {
    let folder = match arguments {
        [] => scripts().join("documents"),
        [flag] if flag == "--lint" => return lint(),
        [folder] if !folder.starts_with('-') => path::absolute(folder)?,
        _ => bail!("Usage: cargo xtask openapi [FOLDER | --lint]"),
    };
    // With the features of `cargo test`, so that the two share their build.
    run(&mut cargo("build --workspace --all-features --bins --tests"))?;
    let programs = target_directory()?.join("debug");
    run(Python::install()?.command("main.py").arg(folder).env("TOOLGRAIN_BIN", programs))
}

fn lint() -> Result<()> {
    let python = Python::install()?;
    ["-m ruff check", "-m ruff format --check", "-m mypy --strict ."]
        .into_iter()
        .try_for_each(|words| run(&mut python.command(words)))
}

fn scripts() -> PathBuf {
    root().join("xtask/openapi")
}

/// A virtual environment, by its folder.
struct Python(PathBuf);

impl Python {
    fn install() -> Result<Self> {
        let python = Self(target_directory()?.join("python"));
        // Both are quick once done, and they mend an environment that a cache restored in part.
        run(Command::new("python3").args(["-m", "venv"]).arg(&python.0))?;
        run(&mut python
            .command("-m pip install -q --disable-pip-version-check -r requirements.txt"))?;
        Ok(python)
    }

    fn command(&self, words: &str) -> Command {
        let program = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
        let mut command = Command::new(self.0.join(program));
        command.current_dir(scripts()).args(words.split_whitespace());
        command
    }
}
