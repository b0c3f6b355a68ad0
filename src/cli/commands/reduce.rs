//! `phidiff reduce`.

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

pub fn run(session: &Session, args: &Reduce) -> Result<Status> {
    let path = args.file.display();
    if args.bytes {
        let bytes = std::fs::read(&args.file).with_context(|| format!("cannot read {path}"))?;
        let matrix = session.own_matrix()?;
        let (case, failures) = matrix.tester.test_bytes(&bytes, &matrix.configs)?;
        let failure = failures.first().with_context(|| format!("the case of {path} passes"))?;
        return shrink(session, args, &matrix, &case, None, failure);
    }
    let results =
        CheckResults::of_files(session, std::slice::from_ref(&args.file), FileKind::Ordinary)?;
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
        session.worker.stop_after(time);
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
    Ok(Status::Clean)
}
