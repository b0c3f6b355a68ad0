//! Generating a case needs the interpreter, but no emulator.

use std::process::Command;

#[test]
fn the_generator_does_not_depend_on_an_emulator() {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--frozen", "--prefix=none", "--package", env!("CARGO_PKG_NAME")])
        .output()
        .unwrap();
    let tree = String::from_utf8_lossy(&output.stdout);
    assert!(tree.contains("phidiff-oracle"), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(!tree.contains("phidiff-machine") && !tree.contains("unicorn"), "{tree}");
}
