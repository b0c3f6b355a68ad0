//! Which campaign a command resumes: seeds, spellings and damaged files.

use crate::support::{FREQUENT_FAULT, OTHER_FAULT, Sandbox, field};

#[test]
fn a_campaign_draws_a_seed_prints_it_and_keeps_it() {
    let (one, other) = (Sandbox::new(), Sandbox::new());
    let first = one.run_as_typed("fuzz --cases 4 --json").exits(0);
    let seed = first.json()["seed"].as_u64().unwrap();
    first.says(&format!("--seed {seed}"));
    assert_ne!(other.run_as_typed("fuzz --cases 4 --json").json()["seed"], seed);

    let resumed =
        one.run_as_typed("fuzz --cases 8 --json").exits(0).says("resuming after 4").json();
    assert_eq!(other.run_as_typed(&format!("fuzz --cases 8 --seed {seed} --json")).json(), resumed);
    one.run_as_typed(&format!("fuzz --cases 9 --seed {seed}")).says("resuming after 8");
    assert_eq!(one.run_as_typed("merge phidiff-out --out all --json").json()["seed"], seed);
    assert!(other.run_as_typed("merge phidiff-out --out all --json").json()["seed"].is_null());
}

#[test]
fn a_gate_has_a_fixed_seed_and_shards_need_one() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run_as_typed("gate --cases 2 --json").exits(0).json()["seed"], 0);
    sandbox.run_as_typed("fuzz --cases 2 --shard 0/2").exits(2).says("--shard needs --seed");
    sandbox.write("phidiff.toml", "seed = 3");
    assert_eq!(
        sandbox.run_as_typed("fuzz --cases 2 --shard 0/2 --json").exits(0).json()["seed"],
        3
    );
}

/// Runs one more case with each of the settings, which must all be one campaign.
fn assert_one_campaign(sandbox: &Sandbox, spellings: &[&str]) {
    for (done, settings) in spellings.iter().enumerate() {
        let ran = sandbox.run(&format!("fuzz -j1 --no-reduce --cases {} {settings}", done + 1));
        assert_eq!(ran.stderr.contains("resuming"), done > 0, "{settings}: {}", ran.stderr);
        assert_eq!(sandbox.records("phidiff-out").len(), 1, "{settings}");
    }
}

#[test]
fn the_built_in_compilers_settings_resume_in_any_spelling() {
    let sandbox = Sandbox::new();
    let (a, b) = (FREQUENT_FAULT, OTHER_FAULT);
    let file = format!("plant = ['{b}', '{a}']\nwithout = ['vectors']\nflags = ['-Om1', '-O2']");
    sandbox.write("other.toml", file);
    let rest = "--without atomics,vectors --flags=-O2 --flags=-Om1";
    assert_one_campaign(
        &sandbox,
        &[
            &format!("--plant {a},{b} {rest}"),
            &format!("--plant {b} --plant {a},{b} {rest}"),
            &format!(
                "--plant {a},{b} {rest} --backend builtin --exec auto --target i686-linux-gnu"
            ),
            &format!("--plant {a},{b} --without vectors,atomics --flags=' -Om1' --flags=-O2"),
            "--config other.toml --without atomics",
            "--config other.toml --without atomics --flags='--phi-edge-split=1 -O2' --flags=-Om1",
        ],
    );
    sandbox.run("fuzz --no-reduce --cases 1 --config other.toml --without atomics --flags=-O2");
    assert_eq!(sandbox.records("phidiff-out").len(), 2);
}

#[test]
fn llvms_settings_resume_in_any_spelling() {
    let sandbox = Sandbox::new();
    let folders = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let names = (12..40).rev().map(|major| format!("llc-{major}")).chain(["llc".to_owned()]);
    let mut paths = names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name)));
    let llc = paths.find(|path| path.exists()).unwrap();
    std::os::unix::fs::symlink(&llc, sandbox.path("my-llc")).unwrap();
    assert_one_campaign(
        &sandbox,
        &[
            &format!("--llc {} --flags='-O1 -fast-isel'", llc.display()),
            "--llc ./my-llc --target x86_64-unknown-linux-gnu --flags=' --O1  --fast-isel'",
            "--llc ./my-llc --backend llvm --target x86-64 --flags='-fast-isel=true -O=1'",
        ],
    );
    sandbox.run("fuzz --no-reduce --cases 1 --llc ./my-llc --flags='-O1 -fast-isel=0'");
    assert_eq!(sandbox.records("phidiff-out").len(), 2);
}

#[test]
fn a_damaged_campaign_blocks_no_other_and_is_left_as_it_is() {
    let sandbox = Sandbox::new();
    let line = |seed| format!("fuzz --cases 30 --plant {FREQUENT_FAULT} --seed {seed} --json");
    let case = &field(&sandbox.run(&line(1)).exits(1).json()["findings"], "file")[0];
    let case_text = sandbox.read(case);
    let folder = sandbox.path("phidiff-out/campaigns");
    let path = folder.read_dir().unwrap().next().unwrap().unwrap().path();
    let damaged = sandbox.read(&path)[..100].to_owned();
    std::fs::write(&path, &damaged).unwrap();
    let name = path.file_name().unwrap().to_str().unwrap();

    sandbox.run("report phidiff-out").exits(2).says(name);
    sandbox.run(&line(1)).exits(2).says(name).says("delete it");
    sandbox.run(&line(2)).exits(1).says(name);
    sandbox.run("report phidiff-out").exits(0).says(name);
    assert!(sandbox.read("phidiff-out/report/index.html").contains(name));
    let merged = sandbox.run("merge phidiff-out --out all --json").exits(1).says(name);
    assert_eq!(merged.json()["cases"], 30);
    sandbox.run(&format!("{} --out again", line(1))).exits(1);
    sandbox.run("merge again --out phidiff-out").exits(2).says("delete it");
    assert_eq!((sandbox.read(&path), sandbox.read(case)), (damaged, case_text));

    // What is missing might have held a finding.
    sandbox.run("fuzz --cases 2 --out clean").exits(0);
    sandbox.write("clean/campaigns/lost.json", "");
    sandbox.run("merge clean --out rest").exits(2).says("could not be merged");
}

#[test]
fn a_folder_keeps_its_seed_for_another_compiler() {
    let sandbox = Sandbox::new();
    let seed = |line: &str| sandbox.run_as_typed(line).json()["seed"].as_u64().unwrap();
    let faulty = seed(&format!("fuzz --cases 1 --no-reduce --json --plant {FREQUENT_FAULT}"));
    assert_eq!(seed("fuzz --cases 1 --json"), faulty);
    assert_eq!(sandbox.records("phidiff-out").len(), 2);
}

#[test]
fn an_empty_format_file_is_not_taken_for_a_later_format() {
    let sandbox = Sandbox::new();
    sandbox.write("out/format", "");
    sandbox.run("fuzz --cases 1 --out out").exits(2).says("out/format names no format");
}
