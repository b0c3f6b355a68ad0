//! `phidiff reduce`.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use phidiff_ir::Case;
use phidiff_oracle::Reference;

use super::Status;
use crate::check::{CheckResults, FileKind};
use crate::cli::args::Reduce;
use crate::console::{self, count};
use crate::process::cancel;
use crate::report::summary;
use crate::setup::session::Session;
use crate::store::{self, Finding, finding_files};
use crate::tester::{Failure, Matrix, Subject};
use crate::triage::{self, Effort};

/// After `--time`, the smallest case gets this long to be tested again and blamed.
const FINISHING_TIME: Duration = Duration::from_millis(1500);

pub fn run(session: &Session, args: &Reduce) -> Result<Status> {
    if let Some(time) = args.time {
        session.worker.limit_time(time.saturating_add(FINISHING_TIME));
    }
    let path = args.file.display();
    let ensure_not_stopping = || match session.worker.why_stopping() {
        Some(why) => bail!("{why} before {path} was seen to fail"),
        None => Ok(()),
    };
    if args.bytes {
        let bytes = std::fs::read(&args.file).with_context(|| format!("cannot read {path}"))?;
        let matrix = session.own_matrix()?;
        let tested = matrix.tester.test_bytes(&bytes, &matrix.configs);
        let (case, failures) = tested.or_else(|error| ensure_not_stopping().and(Err(error)))?;
        let failure = failures.first().with_context(|| format!("the case of {path} passes"))?;
        return shrink(session, args, &matrix, &case, None, failure);
    }
    let results =
        CheckResults::of_files(session, std::slice::from_ref(&args.file), FileKind::Ordinary)?;
    if results.failing.is_empty() {
        ensure_not_stopping()?;
    }
    results.errors.iter().for_each(|error| error.show());
    // The stated calls are what the user came with.
    let Some(failing) = results.failing.iter().min_by_key(|failing| !failing.has_stated_calls)
    else {
        bail!("{path} shows no failure to reduce ({})", results.counts());
    };
    let source = Some(failing.file.text.as_str());
    shrink(session, args, &failing.matrix, &failing.case, source, &failing.failures[0])
}

fn shrink(
    session: &Session,
    args: &Reduce,
    matrix: &Matrix,
    case: &Case,
    source: Option<&str>,
    failure: &Failure,
) -> Result<Status> {
    if let Some(time) = args.time {
        session.worker.stop_after(time.saturating_sub(session.worker.elapsed()));
    }
    let reference = Reference::new(case, matrix.tester.target())?;
    let subject = Subject { reference: &reference, source };
    let effort = Effort { reduce: true, stop: session.worker.stop() };
    let diagnosis =
        triage::diagnose(&matrix.tester, subject, failure, &matrix.configs, &[], effort)?
            .context("the compiler is slow on this file, but does not hang")?;
    // An interrupt keeps the best result, with no time to test it again.
    let stands_alone = crate::check::stands_alone(matrix, &diagnosis);
    if !cancel::is_cancelled() && !stands_alone? {
        bail!("the failure is rare, or needs an attribute or metadata that phidiff drops");
    }
    let finding = Finding::new(matrix, &diagnosis, args.output.clone(), 0);
    let text = finding_files::finding_text(&finding, &diagnosis.case, &args.output);
    // The output may be /dev/stdout.
    store::write_whole(&args.output, console::inert(&text).as_bytes())?;
    if args.common.json {
        console::print_json(&finding.json())?;
    } else {
        let before = count(case.module.instruction_count(), "instruction");
        let outcome = format!("reduced {before} to {}\n", finding.instructions);
        console::print(summary::findings_text(&[finding]) + &outcome)?;
    }
    let is_cut_short = diagnosis.provisional || session.worker.is_interrupted();
    if let Some(why) = session.worker.why_stopping().filter(|_| is_cut_short) {
        console::note(&format!(
            "note: {why}; {} is the smallest case so far",
            args.output.display()
        ));
    }
    Ok(Status::Clean)
}
