//! Joins the campaigns of several output folders in one, with one finding for each bug.
//!
//! Findings are taken in the order of their first cases, provisional ones last. Each is given to an
//! earlier finding of its compiler that has its id or explains its case, as in a single campaign.
//! Every campaign keeps its own record and hits, so a merged folder can be resumed and merged
//! again.
//!
//! Explaining a case takes the compiler. Where that is not set up, findings are matched by id
//! alone.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use phidiff_backends::BackendSpec;
use phidiff_oracle::Reference;

use crate::console;
use crate::input::CaseFile;
use crate::setup::session::Session;
use crate::setup::settings::{Choice, Setup};
use crate::store::record::{CampaignRecord, Identity, is_one_compiler};
use crate::store::{self, Campaigns, Finding, Store};
use crate::tester::{Failure, Tester};
use crate::triage::{self, FailingCase};

/// The campaigns that `out` then holds, and a message for each that was too damaged to merge.
pub fn merge(
    session: &Session,
    dirs: &[PathBuf],
    out: &Path,
) -> Result<(Vec<CampaignRecord>, BTreeSet<String>)> {
    let sources = dirs.iter().map(|dir| Ok((store::read_campaigns(dir)?, dir.as_path())));
    let sources = sources.collect::<Result<Vec<_>>>()?;
    let store = Store::open(out)?;
    let resident = store::read_campaigns(store.root())?;
    let (mut records, dirs): (Vec<_>, Vec<_>) =
        furthest_copies(&resident, store.root(), &sources)?.into_iter().unzip();

    let mut merger = Merger { session, store: &store, resident: &resident, distinct: Vec::new() };
    let mut order: Vec<_> = (records.iter().enumerate())
        .flat_map(|(index, record)| (0..record.findings.len()).map(move |found| (index, found)))
        .collect();
    order.sort_by_key(|&(index, found)| {
        let finding = &records[index].findings[found];
        (finding.provisional, finding.first_case)
    });
    for (index, found) in order {
        let CampaignRecord { identity, findings, .. } = &mut records[index];
        let own = &mut findings[found];
        let kept = merger.representative(own, identity, dirs[index])?;
        let Finding { hits, hit_cases, first_case, first_seconds, in_corpus, .. } = own.clone();
        *own = Finding { hits, hit_cases, first_case, first_seconds, in_corpus, ..kept };
    }

    records.iter().try_for_each(|record| store.save_record(record))?;
    for finding in resident.records.iter().flat_map(|record| &record.findings) {
        // A damaged campaign may share the files.
        let is_kept = merger.distinct.iter().any(|(kept, _)| kept.file == finding.file);
        if !is_kept && resident.damaged.is_empty() {
            store.remove_finding_files(&finding.file)?;
        }
    }

    let folders = sources.iter().map(|(campaigns, _)| campaigns).chain([&resident]);
    let damaged = folders.flat_map(|it| &it.damaged).map(|it| it.to_string()).collect();
    Ok((records, damaged))
}

/// Each campaign and its folder. Of two copies, the one that got further holds all of the other.
fn furthest_copies<'a>(
    resident: &Campaigns,
    out: &'a Path,
    sources: &[(Campaigns, &'a Path)],
) -> Result<Vec<(CampaignRecord, &'a Path)>> {
    let progress =
        |it: &CampaignRecord| (it.tally.cases, Reverse(it.pending.len()), it.findings.len());
    let mut copies: Vec<_> = resident.records.iter().map(|it| (it.clone(), out)).collect();
    for (campaigns, dir) in sources {
        for record in &campaigns.records {
            let named = |key: String| (CampaignRecord { key, ..record.clone() }, *dir);
            match copies.iter_mut().find(|(it, _)| it.identity.is_same_campaign(&record.identity)) {
                Some(copy) if progress(&copy.0) < progress(record) => {
                    *copy = named(copy.0.key.clone());
                }
                Some(_) => {}
                None => {
                    resident.ensure_not_damaged(&record.identity.key())?;
                    copies.push(named(record.identity.key()));
                }
            }
        }
    }
    copies.sort_by(|a, b| a.0.key.cmp(&b.0.key));
    Ok(copies)
}

struct Merger<'a> {
    session: &'a Session<'a>,
    store: &'a Store,
    /// What the output folder held before.
    resident: &'a Campaigns,
    /// One finding for each bug so far, with its files in the output folder, and its campaign.
    distinct: Vec<(Finding, Identity)>,
}

impl Merger<'_> {
    /// The earlier finding of the same bug, or else this one, brought over from the folder `dir`.
    fn representative(&mut self, finding: &Finding, of: &Identity, dir: &Path) -> Result<Finding> {
        let peers =
            self.distinct.iter().filter(|it| is_one_compiler((&it.0, &it.1), (finding, of)));
        if let Some((same, _)) = peers.clone().find(|(kept, _)| kept.bug.id == finding.bug.id) {
            return Ok(same.clone());
        }
        // A finding that was not reduced would explain any failure of its class.
        let reduced = peers.filter(|(kept, by)| by.reduce && !kept.provisional);
        let peers: Vec<_> = reduced.map(|(kept, _)| kept).collect();
        if !peers.is_empty()
            && let Some(same) = self.recognise(&finding.under(dir), of, &peers)?
        {
            return Ok(peers[same].clone());
        }
        let mut kept = finding.clone();
        if dir != self.store.root() {
            let others: Vec<_> = self.distinct.iter().map(|(other, _)| other.clone()).collect();
            kept.file = self.resident.free_case_file(&finding.bug.id, &others);
            self.store.copy_finding_files(&dir.join(&finding.file), &kept.file)?;
        }
        self.distinct.push((kept.clone(), of.clone()));
        Ok(kept)
    }

    /// Finds the peer that explains the finding's case, as a single campaign would have.
    fn recognise(
        &self,
        finding: &Finding,
        of: &Identity,
        peers: &[&Finding],
    ) -> Result<Option<usize>> {
        let is_safe = |tester: &Tester| peers.iter().all(|peer| peer.bug.is_harmless(tester));
        let Some(tester) = self.tester_for(finding, of).filter(is_safe) else {
            let (id, compiler) = (&finding.bug.id, &finding.origin.compiler);
            console::note(&format!(
                "note: {id} is matched by id alone, as {compiler} is not set up here"
            ));
            return Ok(None);
        };
        let file = CaseFile::read(&finding.file, None)?;
        let file = file.laid_out_for(tester.target(), tester.backend().llvm_version())?;
        let reference = Reference::new(&file.parsed.case, tester.target())?;
        let configs = &finding.configs[..1];
        let outcomes = tester.test(&[(&reference).into()], &configs[0])?;
        let mut failures = Failure::all(configs, &outcomes);
        failures.retain(|failure| failure.symptom.kind() == finding.bug.kind);
        let failing = FailingCase { subject: (&reference).into(), failures };
        let bugs: Vec<_> = peers.iter().map(|peer| peer.bug.clone()).collect();
        Ok(triage::recognise(&tester, &[failing], &bugs)?.concat().into_iter().flatten().next())
    }

    /// The campaign's compiler, if the user's own settings lead to it. A folder may come from a
    /// stranger, so it chooses no program and no unknown flags.
    fn tester_for(&self, finding: &Finding, of: &Identity) -> Option<Tester> {
        let settings = &self.session.settings;
        let own = settings.setup(finding.origin.backend, &Choice::default()).ok()?.spec;
        let mut spec =
            BackendSpec { target: Some(finding.origin.target), exec: of.spec.exec, ..own };
        spec.backend.adopt_harmless(&of.spec.backend);
        let tester = self.session.matrix(Setup { spec, flags: Vec::new() }).ok()?.tester;
        let config = &finding.configs[0];
        let trusted = settings.trust(tester.backend(), config);
        let same = tester.backend().describe() == finding.origin.compiler;
        (trusted && same).then_some(tester)
    }
}
