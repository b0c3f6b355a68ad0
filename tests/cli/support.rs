//! Runs the command in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// Planted faults that most campaigns meet within their first cases, in different parts.
pub const FREQUENT_FAULT: &str = "sext-i1-as-byte";
pub const OTHER_FAULT: &str = "live-loop-one-pass";

pub struct Sandbox(tempfile::TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// A file that this process has had open for writing may be busy when a test forks meanwhile, so
    /// another process makes the program.
    pub fn write_program(&self, name: &str, text: &str) {
        let draft = format!("{name}.txt");
        self.write(&draft, text);
        let installed = Command::new("install").args([self.path(draft), self.path(name)]).status();
        assert!(installed.unwrap().success());
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A campaign gets seed 0 unless `line` names one, so that no test depends on chance.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.command_as_typed(line);
        if line.starts_with("fuzz") && !line.contains("--seed") {
            command.arg("--seed=0");
        }
        command
    }

    /// `line` is split as a shell would split it.
    pub fn command_as_typed(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_phidiff"));
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path());
        command.env_remove("GITHUB_ACTIONS").env_remove("GITHUB_STEP_SUMMARY");
        command
    }

    /// The stored campaigns of an output folder, which may be in use.
    pub fn records(&self, out: &str) -> Vec<Value> {
        let files = self.path(out).join("campaigns").read_dir().into_iter().flatten();
        files.map(|file| serde_json::from_str(&self.read(file.unwrap().path())).unwrap()).collect()
    }

    pub fn run_as_typed(&self, line: &str) -> Ran {
        self.command_as_typed(line).output().unwrap().into()
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().expect("phidiff was killed"),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that one of the two streams holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no {text:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {}", self.stderr))
    }
}

/// One field of each finding in a JSON list.
pub fn field(findings: &Value, name: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    findings.as_array().unwrap().iter().map(|finding| text(&finding[name])).collect()
}

/// A path in the repository, quoted for a command line.
pub fn in_repository(path: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned()
}
