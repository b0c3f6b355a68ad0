//! Finds out whether a configuration optimises the IR before it generates code.
//!
//! The name of a program does not tell: a `command` may be `llc` alone, and an `llc` may be a
//! script that runs `opt` first. So the compiler is given programs that a back end translates as
//! they stand, and that an optimiser changes in ways which only it may.

use std::sync::{Mutex, PoisonError};

use phidiff_backends::{BackendError, Compiled};
use phidiff_oracle::Reference;
use rustc_hash::FxHashMap;

use super::{Subject, Tester, local};

/// Apart, since a compiler may lack the features of some.
const PROGRAMS: [&str; 3] = [
    "; call: @entry(i32 23117)
    @never_read = internal global i32 0
    define void @entry(i32 %x) {
      store i32 %x, i32* @never_read
      ret void
    }",
    "; call: @second(i32 23117, i32 29443)
    ; call: @entry(i32 29443)
    define internal i32 @second(i32 %unused, i32 %x) noinline {
      ret i32 %x
    }
    define i32 @entry(i32 %x) {
      %result = call i32 @second(i32 0, i32 %x)
      ret i32 %result
    }",
    "; call: @entry()
    @never_written = global i32 0
    define void @entry() {
      fence seq_cst
      %unused = load i32, i32* @never_written
      fence seq_cst
      ret void
    }",
];

/// The answer for each configuration that has been asked about.
#[derive(Default)]
pub struct Optimising(Mutex<FxHashMap<String, bool>>);

impl Optimising {
    pub fn includes(&self, tester: &Tester, config: &str) -> Result<bool, BackendError> {
        let answers = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = answers().get(config) {
            return Ok(*answer);
        }
        let answer = optimises(tester, config)?;
        Ok(*answers().entry(config.to_owned()).or_insert(answer))
    }
}

fn optimises(tester: &Tester, config: &str) -> Result<bool, BackendError> {
    let cases = PROGRAMS.map(|text| phidiff_ir::parse(text).expect("valid").case);
    let references = cases.each_ref().map(|it| Reference::new(it, tester.target()).expect("small"));
    let subjects = references.each_ref().map(Subject::from);
    for (reference, compiled) in references.iter().zip(local::compile(tester, &subjects, config)?) {
        let is_intact = match compiled {
            Compiled::Code { code, .. } => local::run(tester, reference, &code)?.passed(),
            Compiled::Verified | Compiled::Unsupported(_) => true,
            // The safe guess: it loses a check, where the other could raise a false alarm.
            Compiled::Failed(_) => false,
        };
        if !is_intact {
            return Ok(true);
        }
    }
    Ok(false)
}
