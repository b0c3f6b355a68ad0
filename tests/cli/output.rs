//! Standard input, the output folder, replay lines, and what a file's text can do to our output.

use std::io::Write;
use std::process::Stdio;

use crate::files::MASK;
use crate::support::{FREQUENT_FAULT, Ran, Sandbox, field};

fn replay(sandbox: &Sandbox, found: &Ran) -> Ran {
    let line = &field(&found.json()["findings"], "replay")[0];
    sandbox.run(line.strip_prefix("phidiff ").unwrap())
}

#[test]
fn check_reads_standard_input_and_keeps_its_finding() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("check - --plant {FREQUENT_FAULT} --json"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(MASK.as_bytes()).unwrap();
    let found = Ran::from(child.wait_with_output().unwrap()).exits(1).says("<stdin>");
    replay(&sandbox, &found).exits(1);
}

#[test]
fn check_respects_the_folders_format() {
    let sandbox = Sandbox::new();
    sandbox.write("f.ll", MASK);
    let line = format!("check f.ll --plant {FREQUENT_FAULT}");
    sandbox.write("newer/format", "phidiff 99\n");
    sandbox.run(&format!("{line} --out newer")).exits(2).says("phidiff 99");
    assert!(!sandbox.path("newer/checked").exists());
    sandbox.run(&format!("{line} --out fresh")).exits(1);
    assert!(sandbox.read("fresh/format").starts_with("phidiff "));
}

#[test]
fn a_replay_line_keeps_the_settings_file() {
    let sandbox = Sandbox::new();
    sandbox.write("f.ll", MASK);
    sandbox.write("my settings.toml", format!("plant = ['{FREQUENT_FAULT}']"));
    sandbox.write("phidiff.toml", "not for this command");
    for command in ["check f.ll", "fuzz --seed 1 --cases 200"] {
        let found = sandbox.run(&format!("{command} --config 'my settings.toml' --json")).exits(1);
        replay(&sandbox, &found).exits(1);
    }
}

#[test]
fn a_files_text_commands_neither_terminal_nor_runner() {
    let sandbox = Sandbox::new();
    let named = MASK.replace("@mask", "@\"\\0A::stop-commands::x\\1B[2J\\C2\\9B##[error]x\"");
    let failing = "::warning::\u{1b}[31m\n::warning::.ll";
    sandbox.write(&format!("all/{failing}"), &named);
    sandbox.write(failing, &named);
    sandbox.write("all/bad\n::notice::.ll", "define void @f() { what ; ##[error]x \u{1b}c\n}");
    sandbox.write("all/excerpt.ll", "define void @f() { what ; ##[error]x\n}");
    let (file, plant) = (shlex::try_quote(failing).unwrap(), format!("--plant {FREQUENT_FAULT}"));
    for line in [
        format!("check all {file} {plant}"),
        format!("check all {plant} --json"),
        format!("gate all {plant} --cases 0"),
        format!("reduce {file} {plant} -o {file}.small"),
        format!("run {file}"),
        format!("compile {file}"),
    ] {
        let ran = Ran::from(sandbox.command(&line).env("GITHUB_ACTIONS", "true").output().unwrap());
        let text = format!("{}\n{}", ran.stdout, ran.stderr);
        assert!(
            ["stop-commands", "::warning", ":notice"].iter().any(|it| text.contains(it)),
            "{line}: {text}"
        );
        let is_active = |c: char| c.is_control() && !"\n\t".contains(c);
        assert!(!text.contains(is_active) && !text.contains("##["), "{line}: {text}");
        let mut commands = text.lines().filter(|line| line.trim_start().starts_with("::"));
        assert!(
            commands.all(|own| line.starts_with("gate") && own.starts_with("::error")),
            "{text}"
        );
    }
}

#[test]
fn a_file_name_that_looks_like_an_option_sends_no_workflow_command() {
    let ran = Sandbox::new().run("check '--\n::error::injected\n.ll'").exits(2).says("injected");
    assert!(!ran.stderr.lines().any(|line| line.trim_start().starts_with("::")), "{}", ran.stderr);
}
