//! Tests in a process of their own, where an abort or a hang can be pinned on one case.
//!
//! The probe is the command again. It reads one [`Request`] a line and answers with [`Reply`]
//! lines.

use std::cell::RefCell;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use phidiff_backends::subprocess::{self, Response, Server};
use phidiff_backends::{BackendError, BackendSpec, Blame, CompileFailure, CompileFailureKind};
use phidiff_oracle::Reference;
use serde::{Deserialize, Serialize};

use super::{Outcome, Subject, Symptom, TestStatus, Tester, local};
use crate::process::{THIS_PROGRAM, cancel, watchdog};

/// The hidden subcommand that runs [`serve`].
pub const SUBCOMMAND: &str = "probe";
/// Starts each reply, since a compiler in the probe may print to standard output too.
const REPLY_MARK: &str = "\u{1e}phidiff ";
/// How much of a dead probe's standard error is kept.
const MAX_MESSAGE_CHARS: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
struct Request {
    question: Question,
    spec: BackendSpec,
    case: String,
    source: Option<String>,
    config: String,
    thorough: bool,
}

#[derive(Serialize, Deserialize)]
enum Question {
    Test,
    Blame,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// The request is understood, so a death from here on is the compiler's.
    Compiling,
    /// A death from here on is the executor's.
    Executing,
    Tested(Outcome),
    Blamed(Option<Blame>),
    Failed(String),
}

/// The last reply, and the probe's death if it came next.
type Answer = (Option<Reply>, Option<Death>);

struct Death {
    status: ExitStatus,
    messages: String,
}

thread_local! {
    static PROBE: RefCell<Option<Server>> = const { RefCell::new(None) };
}

pub fn test(tester: &Tester, subject: Subject, config: &str) -> Result<Outcome, BackendError> {
    match ask(Question::Test, tester, subject, config)? {
        (Some(Reply::Tested(outcome)), _) => Ok(outcome),
        (Some(Reply::Compiling), Some(death)) => Ok(Outcome {
            status: TestStatus::NotCompiled,
            exec: None,
            symptoms: vec![Symptom::Compiler(death.into_failure("the compiler"))],
        }),
        (Some(Reply::Executing), Some(death)) => {
            Ok(TestStatus::ExecutorFault(death.into_failure("the executor").signature).into())
        }
        other => Err(unexpected(other)),
    }
}

pub fn blame(
    tester: &Tester,
    subject: Subject,
    config: &str,
) -> Result<Option<Blame>, BackendError> {
    match ask(Question::Blame, tester, subject, config)? {
        (Some(Reply::Blamed(blame)), _) => Ok(blame),
        (Some(Reply::Compiling), Some(_)) => Ok(None),
        other => Err(unexpected(other)),
    }
}

fn unexpected(answer: Answer) -> BackendError {
    BackendError(match answer {
        (Some(Reply::Failed(message)), _) => message,
        (_, Some(death)) => format!("a test process died ({}): {}", death.status, death.messages),
        (_, None) => "a test process answered another question".to_owned(),
    })
}

fn ask(
    question: Question,
    tester: &Tester,
    subject: Subject,
    config: &str,
) -> Result<Answer, BackendError> {
    cancel::check()?;
    let request = Request {
        question,
        spec: tester.spec.clone(),
        case: subject.reference.case.to_string(),
        source: subject.source.map(str::to_owned),
        config: config.to_owned(),
        thorough: tester.thorough,
    };
    let answer = match exchange(&request) {
        Ok((_, Some(death))) if subprocess::was_killed(death.status) => exchange(&request),
        answer => answer,
    };
    answer.map_err(|error| BackendError(format!("cannot run a test process: {error}")))
}

/// A probe that survives is kept for the thread's next request.
fn exchange(request: &Request) -> io::Result<Answer> {
    let start = || Server::start(Command::new(THIS_PROGRAM).arg(SUBCOMMAND));
    let mut probe = PROBE.take().map_or_else(start, Ok)?;
    probe.send(&serde_json::to_string(request)?);
    let mut last = None;
    loop {
        let line = match probe.receive()? {
            Response::Line(line) => line,
            Response::Exited(status, messages) => {
                let messages = messages.chars().take(MAX_MESSAGE_CHARS).collect();
                return Ok((last, Some(Death { status, messages })));
            }
        };
        if let Some((_, reply)) = line.split_once(REPLY_MARK) {
            last = serde_json::from_str(reply).ok();
            if !matches!(last, Some(Reply::Compiling | Reply::Executing)) {
                PROBE.set(Some(probe));
                return Ok((last, None));
            }
        }
    }
}

impl Death {
    fn into_failure(self, who: &str) -> CompileFailure {
        // Which of time and memory runs out first depends on the machine, so they are one symptom.
        let exhausted = self.status.code() == Some(watchdog::GAVE_UP)
            || self.status.signal() == Some(9)
            || self.messages.contains("memory allocation of");
        let (kind, signature) = if exhausted {
            (CompileFailureKind::Hang, format!("{who} runs out of time or memory"))
        } else if self.messages.contains("overflowed its stack") {
            (CompileFailureKind::Crash, format!("{who} overflows its stack"))
        } else {
            let cause = self.status.to_string().replace(" (core dumped)", "");
            (CompileFailureKind::Crash, format!("{who} ends its process ({cause})"))
        };
        CompileFailure { kind, pass: None, signature, output: self.messages }
    }
}

/// Answers requests until standard input ends.
pub fn serve(open: &dyn Fn(&BackendSpec) -> Result<Tester, BackendError>) -> anyhow::Result<()> {
    watchdog::start();
    let mut current: Option<Tester> = None;
    for line in io::stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let tester = match current.take() {
            Some(tester) if tester.spec == request.spec => tester,
            _ => open(&request.spec)?,
        };
        let tester = tester.thorough(request.thorough);
        send(&answer(&tester, &request).unwrap_or_else(|error| Reply::Failed(error.to_string())));
        current = Some(tester);
    }
    Ok(())
}

fn answer(tester: &Tester, request: &Request) -> anyhow::Result<Reply> {
    let case = phidiff_ir::parse_for_llvm(&request.case, None, tester.backend.llvm_version())?.case;
    let reference = Reference::new(&case, tester.target())?;
    let subject = Subject { reference: &reference, source: request.source.as_deref() };
    send(&Reply::Compiling);
    Ok(match request.question {
        Question::Test => {
            let executing = || send(&Reply::Executing);
            Reply::Tested(local::test(tester, &[subject], &request.config, executing)?.remove(0))
        }
        Question::Blame => Reply::Blamed(local::blame(tester, subject, &request.config)?),
    })
}

fn send(reply: &Reply) {
    println!("{REPLY_MARK}{}", serde_json::to_string(reply).expect("replies are plain data"));
}
