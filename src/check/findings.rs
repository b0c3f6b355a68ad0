//! Sorts the failures of users' files into findings, one for each bug, and saves their files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use phidiff_oracle::Reference;
use xxhash_rust::xxh3::xxh3_64;

use super::FailingFunction;
use crate::console;
use crate::process::cancel;
use crate::setup::session::Session;
use crate::setup::settings::Choice;
use crate::store::{self, Finding, finding_files};
use crate::tester::{Matrix, Origin, Subject};
use crate::triage::dedup::{self, Observer};
use crate::triage::{Diagnosis, Effort, FailingCase, reproduce};

/// Bugs of any number of compilers. Those that are known beforehand explain failures too.
#[derive(Default)]
pub struct FindingSet {
    pub findings: Vec<Finding>,
}

impl FindingSet {
    /// Counts each failing function as a hit of its bugs. New bugs are saved below `out`; without
    /// that, their findings name the user's file.
    ///
    /// Returns the indices in the results of the functions that show no bug after all.
    pub fn explain(
        &mut self,
        session: &Session,
        failing: &[FailingFunction],
        out: Option<&Path>,
    ) -> Result<Vec<usize>> {
        let mut without_bug = Vec::new();
        for group in failing.chunk_by(|a, b| a.matrix == b.matrix) {
            let matrix = &group[0].matrix;
            let origin = Origin::of(&matrix.tester);
            let references = group.iter().map(|one| Reference::new(&one.case, origin.target));
            let references = references.collect::<Result<Vec<_>, _>>()?;
            let failing_cases =
                references.iter().zip(group).map(|(reference, failing)| FailingCase {
                    subject: Subject { reference, source: Some(&failing.file.text) },
                    failures: failing.failures.clone(),
                });
            let mut known: Vec<_> = self.about(&origin).map(|found| found.bug.clone()).collect();
            let effort = Effort { reduce: true, stop: session.worker.stop() };
            let mut saver = FindingSaver { findings: &mut self.findings, group, out };
            let hits =
                dedup::assign(matrix, failing_cases.collect(), &mut known, effort, &mut saver)?;
            let without_hits = group.iter().zip(&hits).filter(|(_, hits)| hits.is_empty());
            without_bug.extend(without_hits.map(|(failing, _)| failing.index));
            let mut findings: Vec<_> = self.about(&origin).collect();
            hits.into_iter().flatten().for_each(|bug| findings[bug].hits += 1);
        }
        Ok(without_bug)
    }

    pub fn about(&mut self, origin: &Origin) -> impl Iterator<Item = &mut Finding> {
        self.findings.iter_mut().filter(move |finding| finding.origin == *origin)
    }
}

/// Whether the diagnosed case fails as phidiff prints it, without the user's own text.
pub fn stands_alone(matrix: &Matrix, diagnosis: &Diagnosis) -> Result<bool> {
    let reference = Reference::new(&diagnosis.case, matrix.tester.target())?;
    Ok(reproduce(&matrix.tester, (&reference).into(), &diagnosis.failures[0])?.is_some())
}

struct FindingSaver<'a> {
    findings: &'a mut Vec<Finding>,
    group: &'a [FailingFunction],
    out: Option<&'a Path>,
}

impl Observer for FindingSaver<'_> {
    fn diagnosed(&mut self, index: usize, diagnosis: Diagnosis) -> Result<()> {
        let failing = &self.group[index];
        let (file, whole) = (&failing.file.path, &failing.file.parsed.case);
        let new = Finding::new(&failing.matrix, &diagnosis, file.clone(), failing.index as u64);
        let reduced = Finding { hits: 0, ..new };
        let header = Choice::of_header(&failing.file)?;
        let Origin { backend, target, .. } = reduced.origin;
        let names_setup = (header.backend, header.target()) == (Some(backend), Some(target))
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
            let saved = if !cancel::is_cancelled() && stands_alone(&failing.matrix, &diagnosis)? {
                save(reduced, failing, &diagnosis, out)
            } else if failing.file.is_stored {
                Ok(finding.clone())
            } else {
                save_input(finding.clone(), &failing.file.text, out)
            };
            match saved {
                Ok(saved) => finding = saved,
                Err(error) => console::note(&format!("warning: {error:#}")),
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
    let text =
        finding_files::finding_text(&finding, &diagnosis.case, Path::new(finding_files::CASE_FILE));
    finding.file = place(&finding, &text, out)?;
    for file in
        finding_files::gather(&failing.matrix.tester, &finding, &diagnosis.case, &failing.case)?
    {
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
    Ok(out.join("checked").join(folder).join(finding_files::CASE_FILE))
}
