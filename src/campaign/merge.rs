//! Joins the campaigns of several output folders in one, with one finding for each bug.
//!
//! Findings are taken in the order of their first cases, provisional ones last. Each is given to an
//! earlier finding of its compiler that has its id or explains its case, as in a single campaign.
//! Every campaign keeps its own record and hits, so a merged folder can be resumed and merged
//! again.
//!
//! Of two copies of a campaign, the one that got further gives the counts. The other may still add
//! findings, since gates with the same settings can have different corpora and baselines.
//!
//! Explaining a case takes the compiler. Where that is not set up, findings are matched by id
//! alone.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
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

/// The campaigns that `out` then holds, and a message for each file or folder that was left out.
pub fn merge(
    session: &Session,
    dirs: &[PathBuf],
    out: &Path,
) -> Result<(Vec<CampaignRecord>, BTreeSet<String>)> {
    let (mut sources, mut left_out) = (Vec::new(), BTreeSet::new());
    for dir in dirs {
        match store::read_campaigns(dir) {
            Ok(campaigns) => sources.push((campaigns, dir.as_path())),
            Err(error) => _ = left_out.insert(format!("{error:#}")),
        }
    }
    ensure!(!sources.is_empty(), "{}", Vec::from_iter(left_out).join("; "));
    let store = Store::open(out)?;
    let resident = store::read_campaigns(store.root())?;
    let campaigns = copies_by_campaign(&resident, store.root(), &sources)?;

    let mut merger = Merger { session, store: &store, resident: &resident, distinct: Vec::new() };
    let emptied = |it: &Copies| CampaignRecord {
        key: it.key.clone(),
        findings: Vec::new(),
        ..it.furthest().clone()
    };
    let mut records: Vec<_> = campaigns.iter().map(emptied).collect();
    let mut findings: Vec<_> = (campaigns.iter().enumerate())
        .flat_map(|(index, copies)| copies.findings().map(move |found| (index, found)))
        .collect();
    findings
        .sort_by_key(|(_, (finding, copy, _))| (*copy, finding.provisional, finding.first_case));
    for (index, (own, copy, dir)) in findings {
        let CampaignRecord { identity, findings, .. } = &mut records[index];
        let kept = merger.representative(own, identity, dir)?;
        if copy == 0 || findings.iter().all(|other| other.file != kept.file) {
            let position = findings.partition_point(|other| other.first_case <= own.first_case);
            findings.insert(position, kept.with_hits_of(own));
        }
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
    left_out.extend(folders.flat_map(|it| &it.damaged).map(|it| it.to_string()));
    Ok((records, left_out))
}

/// The copies of one campaign with their folders, the furthest first.
struct Copies<'a> {
    /// Its name in the output folder.
    key: String,
    copies: Vec<(&'a CampaignRecord, &'a Path)>,
}

impl<'a> Copies<'a> {
    fn furthest(&self) -> &'a CampaignRecord {
        self.copies[0].0
    }

    /// Each finding with the rank of its copy and its folder, but for those whose reduction the
    /// furthest copy has taken over.
    fn findings(&self) -> impl Iterator<Item = (&'a Finding, usize, &'a Path)> {
        let all = self.copies.iter().enumerate().flat_map(|(copy, &(record, dir))| {
            record.findings.iter().map(move |finding| (finding, copy, dir))
        });
        let is_superseded = |finding: &Finding| {
            let is_continued =
                |other: &Finding| !other.in_corpus && other.first_case == finding.first_case;
            let furthest = self.furthest();
            finding.provisional
                && !finding.in_corpus
                && (furthest.is_triaged(finding) || furthest.findings.iter().any(is_continued))
        };
        all.filter(move |(finding, copy, _)| *copy == 0 || !is_superseded(finding))
    }
}

fn copies_by_campaign<'a>(
    resident: &'a Campaigns,
    out: &'a Path,
    sources: &'a [(Campaigns, &'a Path)],
) -> Result<Vec<Copies<'a>>> {
    let only = |it: &'a CampaignRecord| Copies { key: it.key.clone(), copies: vec![(it, out)] };
    let mut campaigns: Vec<_> = resident.records.iter().map(only).collect();
    for (folder, dir) in sources {
        for record in &folder.records {
            let is_same =
                |it: &&mut Copies| it.furthest().identity.is_same_campaign(&record.identity);
            if let Some(campaign) = campaigns.iter_mut().find(is_same) {
                campaign.copies.push((record, dir));
            } else {
                let key = record.identity.key();
                resident.ensure_not_damaged(&key)?;
                campaigns.push(Copies { key, copies: vec![(record, dir)] });
            }
        }
    }
    for Copies { copies, .. } in &mut campaigns {
        copies.sort_by_key(|(it, _)| {
            (Reverse(it.tally.cases), it.pending.len(), Reverse(it.findings.len()))
        });
    }
    campaigns.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(campaigns)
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
