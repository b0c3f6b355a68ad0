//! Reads what a failed compiler said. It knows LLVM's messages, and makes do with any others.

use std::os::unix::process::ExitStatusExt;
use std::sync::LazyLock;

use phidiff_ir::Module;
use regex::Regex;

use crate::signature::normalise;
use crate::subprocess::{FinishedRun, Termination};
use crate::{CompileFailure, CompileFailureKind};

pub const HANG_SIGNATURE: &str = "the compiler runs out of time or memory";
const MAX_OUTPUT_LINES: usize = 200;

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {$(
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("valid"));
    )*};
}

patterns! {
    RUNNING = r#"Running pass ['"](.+?)['"] on function ['"]@?(.+)['"]"#;
    IN_FUNCTION = r#"(?m)(?:^- function: +|[Ii]n function:? )'?"?([^\s"')]+)"#;
    BAD_CODE = r"\*\*\* Bad machine code: (.+?) \*\*\*";
    AFTER_PASS = r"(?m)^# After (.+)";
    MISSING_FEATURE = r"LLVM ERROR: (unable to (?:legalize|translate|lower|map) \w+|cannot select)|error: .*in function .*: (unsupported.*)|(64-bit code requested on a subtarget.*|RV64 target requires an RV64 CPU|\w[\w ]* register required, but has been reserved)";
    UNREADABLE = r"\.ll:\d+:\d+: error: (.+)|(input module (?:is broken|cannot be verified))";
    ERROR_ON_STDIN = r"<stdin>:\d+:\d+: error: (.+)\n(?: *\d+ \|)?(.*)";
    UNKNOWN_PROCESSOR = r"'(.+)' is not a recognized processor";
    CANNOT_SELECT = r"Cannot select: (?:\S+: )?(\S+) = (\S+)";
    MESSAGE = r"(?m)LLVM ERROR: (.+)|(Assertion .+)|(.*\n?UNREACHABLE executed.*)|panicked at .*\n(.+)|error: (?:<unknown>:\d+:\d+: )?(?:in function .*\): )?(.+)";
    FRAME = r"(?m)^ *#?\d+ .*?0x[0-9a-f]+ ((?:llvm|\(anonymous namespace\))::[\w:~]+)";
}

/// Why a run gave no code.
pub enum Rejection {
    Failure(CompileFailure),
    /// The compiler says that it lacks something.
    Unsupported(String),
    /// It could not parse or verify the text.
    Unreadable(String),
}

/// The function that the compiler was working on, if it says.
pub fn failing_function(messages: &str) -> Option<&str> {
    let running = RUNNING.captures_iter(messages).last().and_then(|found| found.get(2));
    let fatal = messages.rfind("LLVM ERROR").or(messages.find("error: ")).unwrap_or(0);
    let named = || IN_FUNCTION.captures(&messages[fatal..])?.get(1);
    Some(running.or_else(named)?.as_str().trim_matches('"'))
}

pub fn running_pass(messages: &str) -> Option<String> {
    RUNNING.captures_iter(messages).last().map(|found| found[1].to_owned())
}

/// Why the code is not for the processor that the program names, if LLVM does not know that one.
pub fn ignored_processor(messages: &str, module: &Module) -> Option<String> {
    let is_named = |name: &str| {
        module.functions.values().any(|function| function.attribute("target-cpu") == Some(name))
    };
    let found = UNKNOWN_PROCESSOR.captures_iter(messages).find(|found| is_named(&found[1]))?;
    Some(format!("the compiler does not know the processor {}", &found[1]))
}

/// What the compiler could not read of `input`. An assembler at the end of a pipe speaks of
/// `<stdin>` too, but the line that it quotes is none of the input's.
fn unreadable<'said>(messages: &'said str, input: &str) -> Option<&'said str> {
    first_group(&UNREADABLE, messages).or_else(|| {
        let (_, [what, quoted]) = ERROR_ON_STDIN.captures(messages)?.extract();
        let is_quoted = |line: &str| line.split_whitespace().eq(quoted.split_whitespace());
        input.split('\n').any(is_quoted).then_some(what)
    })
}

pub fn read(finished: &FinishedRun, input: &str) -> Rejection {
    let messages = &finished.messages;
    let pass = running_pass(messages);
    let failure = |kind, pass, signature: &str, from: usize| {
        let signature = signature.to_owned();
        let lines: Vec<_> = messages[from..].lines().take(MAX_OUTPUT_LINES).collect();
        Rejection::Failure(CompileFailure { kind, pass, signature, output: lines.join("\n") })
    };
    let Termination::Exited(status) = finished.termination else {
        return failure(CompileFailureKind::Hang, pass, HANG_SIGNATURE, 0);
    };
    if let Some(found) = BAD_CODE.captures(messages) {
        let pass = AFTER_PASS.captures(messages).map(|after| after[1].trim().to_owned());
        let signature = format!("Bad machine code: {}", normalise(&found[1]));
        return failure(CompileFailureKind::Verifier, pass, &signature, found.get_match().start());
    }
    if let Some(what) = first_group(&MISSING_FEATURE, messages) {
        return Rejection::Unsupported(format!("the compiler says: {}", normalise(what)));
    }
    if let Some(what) = unreadable(messages, input).filter(|_| status.signal().is_none()) {
        return Rejection::Unreadable(what.to_owned());
    }
    let signature = if let Some(found) = CANNOT_SELECT.captures(messages) {
        // One missing pattern shows with many types, so only the operation counts.
        format!("Cannot select: {}", found[2].split('<').next().unwrap_or_default())
    } else if let Some(message) = first_group(&MESSAGE, messages) {
        normalise(message)
    } else if let Some(signal) = status.signal() {
        let mut frames = FRAME.captures_iter(messages).map(|found| found[1].to_owned());
        let frame = frames.find(|frame| !frame.starts_with("llvm::sys::"));
        format!("{}{}", signal_name(signal), frame.map_or(String::new(), |at| format!(" in {at}")))
    } else {
        let line = messages.lines().find(|line| !line.trim().is_empty());
        line.map_or_else(|| status.to_string(), normalise)
    };
    failure(CompileFailureKind::Crash, pass, &signature, 0)
}

/// A crash without a message may be the work of an earlier function that spoilt memory. The
/// message may be an earlier function's too, if it is one of the errors that LLVM goes on after.
pub fn is_reported_error(finished: &FinishedRun) -> bool {
    let messages = &finished.messages;
    let went_on = messages.contains("error: ") && RUNNING.is_match(messages);
    !finished.is_exhausted() && MESSAGE.is_match(messages) && !went_on
}

fn first_group<'text>(pattern: &Regex, text: &'text str) -> Option<&'text str> {
    Some(pattern.captures(text)?.iter().skip(1).flatten().next()?.as_str())
}

pub fn signal_name(signal: i32) -> String {
    match signal {
        4 => "illegal instruction".to_owned(),
        6 => "abort".to_owned(),
        8 => "arithmetic fault".to_owned(),
        7 | 11 => "segmentation fault".to_owned(),
        25 => "output without end".to_owned(),
        _ => format!("signal {signal}"),
    }
}

#[cfg(test)]
mod tests {
    use std::process::ExitStatus;

    use super::*;

    fn failure(signal: i32, messages: &str) -> CompileFailure {
        let termination = Termination::Exited(ExitStatus::from_raw(signal));
        match read(
            &FinishedRun { termination, output: Vec::new(), messages: messages.to_owned() },
            "",
        ) {
            Rejection::Failure(failure) => failure,
            _ => panic!("not a failure: {messages}"),
        }
    }

    #[test]
    fn cases_of_one_crash_share_their_signature_and_pass() {
        let crash = |node: &str, function: &str| {
            format!(
                "LLVM ERROR: Cannot select: {node}\nIn function: {function}\nStack dump:\n\
                 2.\tRunning pass 'X86 DAG->DAG Instruction Selection' on function '@{function}'\n"
            )
        };
        let one = crash("0x55d0: v4i8 = X86ISD::VSHLI 0x55e0, 3", "c3.f");
        let other = failure(6, &crash("t12: v16i8 = X86ISD::VSHLI t4, 1", "g"));
        assert_eq!(failing_function(&one), Some("c3.f"));
        assert_eq!(failure(6, &one).signature, other.signature);
        assert_eq!(other.pass.as_deref(), Some("X86 DAG->DAG Instruction Selection"));
    }

    #[test]
    fn a_verifier_error_is_blamed_on_the_pass_before_it() {
        let text = "# After Machine code sinking\n...\n*** Bad machine code: Using an undefined \
                    physical register ***\n- function:    f\nLLVM ERROR: Found 1 machine code errors.";
        let failure = failure(6, text);
        assert_eq!(failure.kind, CompileFailureKind::Verifier);
        assert_eq!(failure.pass.as_deref(), Some("Machine code sinking"));
    }

    #[test]
    fn another_compilers_message_loses_its_paths_and_numbers() {
        let exit = 1 << 8;
        let signature = failure(exit, "/tmp/a1/in.ll gave up on %v12 after 300 tries").signature;
        assert_eq!(signature, "gave up on after N tries");
    }
}
