//! Sorts the failures of users' files into findings, one for each bug.

use std::path::{Path, PathBuf};

use anyhow::Result;
use phidiff_oracle::Reference;
use xxhash_rust::xxh3::xxh3_64;

use super::FailingFunction;
use crate::finding::{Finding, Origin};
use crate::ledger::{self, Observer};
use crate::report;
use crate::session::{Rig, Session};
use crate::store::{self, evidence};
use crate::tester::{Subject, cancel};
use crate::triage::{Diagnosis, Effort, Suspect, provoke};

/// Bugs of any number of compilers. Those that are known beforehand explain failures too.
#[derive(Default)]
pub struct Casebook {
    pub findings: Vec<Finding>,
}

impl Casebook {
    /// Counts each failing function as a hit of its bugs. New bugs are saved below `out`; without
    /// that, their findings name the user's file.
    ///
    /// Returns the survey's indices of the functions that show no bug after all.
    pub fn explain(
        &mut self,
        session: &Session,
        failing: &[FailingFunction],
        out: Option<&Path>,
    ) -> Result<Vec<usize>> {
        let mut acquitted = Vec::new();
        for group in failing.chunk_by(|a, b| a.rig == b.rig) {
            let rig = &group[0].rig;
            let origin = Origin::of(&rig.tester);
            let references = group.iter().map(|one| Reference::new(&one.case, origin.target));
            let references = references.collect::<Result<Vec<_>, _>>()?;
            let suspects = references.iter().zip(group).map(|(reference, failing)| Suspect {
                subject: Subject { reference, source: Some(&failing.file.text) },
                failures: failing.failures.clone(),
            });
            let mut known: Vec<_> = self.about(&origin).map(|found| found.bug.clone()).collect();
            let effort = Effort { reduce: true, stop: session.worker.stop() };
            let mut clerk = Clerk { findings: &mut self.findings, group, out };
            let hits = ledger::settle(rig, suspects.collect(), &mut known, effort, &mut clerk)?;
            let without_hits = group.iter().zip(&hits).filter(|(_, hits)| hits.is_empty());
            acquitted.extend(without_hits.map(|(failing, _)| failing.index));
            let mut findings: Vec<_> = self.about(&origin).collect();
            hits.into_iter().flatten().for_each(|bug| findings[bug].hits += 1);
        }
        Ok(acquitted)
    }

    pub fn about(&mut self, origin: &Origin) -> impl Iterator<Item = &mut Finding> {
        self.findings.iter_mut().filter(move |finding| finding.origin == *origin)
    }
}

/// Whether the diagnosed case fails as phidiff prints it, without the user's own text.
pub fn stands_alone(rig: &Rig, diagnosis: &Diagnosis) -> Result<bool> {
    let reference = Reference::new(&diagnosis.case, rig.tester.target())?;
    Ok(provoke(&rig.tester, (&reference).into(), &diagnosis.failures[0])?.is_some())
}

struct Clerk<'a> {
    findings: &'a mut Vec<Finding>,
    group: &'a [FailingFunction],
    out: Option<&'a Path>,
}

impl Observer for Clerk<'_> {
    fn diagnosed(&mut self, suspect: usize, diagnosis: Diagnosis) -> Result<()> {
        let failing = &self.group[suspect];
        let (file, whole) = (&failing.file.path, &failing.file.parsed.case);
        let new = Finding::new(&failing.rig, &diagnosis, file.clone(), failing.index as u64);
        let reduced = Finding { hits: 0, ..new };
        let header = failing.file.choice()?;
        let Origin { backend, target, .. } = reduced.origin;
        let names_setup = (header.backend, header.target) == (Some(backend), Some(target))
            && header.flags.contains(&reduced.configs[0]);
        let mut finding = Finding {
            instructions: whole.module.instruction_count(),
            needs_origin: !names_setup,
            needs_flags: reduced.needs_flags || !names_setup,
            ..reduced.clone()
        };
        // Replaying a finding should not leave a copy of it behind.
        let is_minimal = names_setup
            && failing.file.is_stored
            && failing.has_stated_calls
            && whole.calls.len() == 1
            && finding.instructions <= reduced.instructions;
        if let Some(out) = self.out.filter(|_| !is_minimal) {
            let saved = if !cancel::is_cancelled() && stands_alone(&failing.rig, &diagnosis)? {
                save(reduced, failing, &diagnosis, out)
            } else if failing.file.is_stored {
                Ok(finding.clone())
            } else {
                save_input(finding.clone(), &failing.file.text, out)
            };
            match saved {
                Ok(saved) => finding = saved,
                Err(error) => report::note(&format!("warning: {error:#}")),
            }
        }
        self.findings.push(finding);
        Ok(())
    }
}

fn save(
    mut finding: Finding,
    failing: &FailingFunction,
    diagnosis: &Diagnosis,
    out: &Path,
) -> Result<Finding> {
    let text = evidence::finding_text(&finding, &diagnosis.case, Path::new(evidence::CASE_FILE));
    finding.file = place(&finding, &text, out)?;
    for file in evidence::gather(&failing.rig.tester, &finding, &diagnosis.case, &failing.case)? {
        store::write_whole(&finding.file.with_file_name(file.name), file.contents.as_bytes())?;
    }
    Ok(finding)
}

/// Keeps a text that came through a pipe, for a finding that needs all of it.
fn save_input(mut finding: Finding, text: &str, out: &Path) -> Result<Finding> {
    finding.file = place(&finding, text, out)?;
    store::write_whole(&finding.file, text.as_bytes())?;
    Ok(finding)
}

/// Where a case file with this text goes. Its folder is named by its contents, so checks need no
/// lock and overwrite nothing else.
fn place(finding: &Finding, text: &str, out: &Path) -> Result<PathBuf> {
    if !store::check_format(out)? {
        store::mark_format(out)?;
    }
    let folder = format!("{}.{:06x}", finding.bug.id, xxh3_64(text.as_bytes()) >> 40);
    Ok(out.join("checked").join(folder).join(evidence::CASE_FILE))
}
