//! `phidiff reduce`.

use anyhow::{Context, Result, bail};
use phidiff_ir::Case;
use phidiff_oracle::Reference;

use super::Status;
use crate::cli::args::Reduce;
use crate::finding::Finding;
use crate::report::{self, count, summary};
use crate::session::{Rig, Session};
use crate::store::{self, evidence};
use crate::survey::{Role, Survey};
use crate::tester::{Failure, Subject, cancel};
use crate::triage::{self, Effort};

pub fn run(session: &Session, args: &Reduce) -> Result<Status> {
    let path = args.file.display();
    if args.bytes {
        let bytes = std::fs::read(&args.file).with_context(|| format!("cannot read {path}"))?;
        let rig = session.own_rig()?;
        let (case, failures) = rig.tester.test_bytes(&bytes, &rig.configs)?;
        let failure = failures.first().with_context(|| format!("the case of {path} passes"))?;
        return shrink(session, args, &rig, &case, None, failure);
    }
    let survey = Survey::take(session, std::slice::from_ref(&args.file), Role::Subject)?;
    survey.problems.iter().for_each(|problem| problem.show());
    // The stated calls are what the user came with.
    let Some(failing) = survey.failing.iter().min_by_key(|failing| !failing.has_stated_calls)
    else {
        bail!("{path} shows no failure to reduce ({})", survey.counts());
    };
    let source = Some(failing.file.text.as_str());
    shrink(session, args, &failing.rig, &failing.case, source, &failing.failures[0])
}

fn shrink(
    session: &Session,
    args: &Reduce,
    rig: &Rig,
    case: &Case,
    source: Option<&str>,
    failure: &Failure,
) -> Result<Status> {
    if let Some(time) = args.time {
        session.worker.stop_after(time);
    }
    let reference = Reference::new(case, rig.tester.target())?;
    let subject = Subject { reference: &reference, source };
    let effort = Effort { reduce: true, stop: session.worker.stop() };
    let diagnosis = triage::diagnose(&rig.tester, subject, failure, &rig.configs, &[], effort)?
        .context("the compiler is slow on this file, but does not hang")?;
    // An interrupt keeps the best result, with no time to test it again.
    let stands_alone = crate::survey::stands_alone(rig, &diagnosis);
    if !cancel::is_cancelled() && !stands_alone? {
        bail!("the failure is rare, or needs an attribute or metadata that phidiff drops");
    }
    let finding = Finding::new(rig, &diagnosis, args.output.clone(), 0);
    let text = evidence::finding_text(&finding, &diagnosis.case, &args.output);
    // The output may be /dev/stdout.
    store::write_whole(&args.output, report::inert(&text).as_bytes())?;
    if args.common.json {
        report::print_json(&finding.json())?;
    } else {
        let before = count(case.module.instruction_count(), "instruction");
        let outcome = format!("reduced {before} to {}\n", finding.instructions);
        report::print(summary::findings_text(&[finding]) + &outcome)?;
    }
    Ok(Status::Clean)
}
