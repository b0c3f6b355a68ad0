//! `phidiff merge`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use phidiff_backends::BackendSpec;
use phidiff_oracle::Reference;

use super::Status;
use crate::campaign::{Identity, Record};
use crate::cli::args::Merge;
use crate::finding::Finding;
use crate::input::CaseFile;
use crate::report::{self, summary::Summary};
use crate::session::Session;
use crate::settings::{Choice, Setup};
use crate::store::{self, Store};
use crate::tester::{Failure, Tester};
use crate::triage::{self, Suspect};

pub fn run(session: &Session, args: &Merge) -> Result<Status> {
    let mut sources = Vec::new();
    for dir in &args.dirs {
        sources.extend(store::read_records(dir)?.into_iter().map(|record| (record, dir.as_path())));
    }
    let store = Store::open(&args.out)?;
    let resident = store::read_records(store.root())?;

    // Of two copies of one campaign, the one that got further holds all of the other.
    let mut campaigns: BTreeMap<String, (Record, &Path)> = BTreeMap::new();
    for (record, dir) in resident.iter().map(|own| (own.clone(), store.root())).chain(sources) {
        let progress = |record: &Record| (record.tally.cases, record.findings.len());
        let key = record.identity.key();
        if campaigns.get(&key).is_none_or(|(kept, _)| progress(kept) < progress(&record)) {
            campaigns.insert(key, (record, dir));
        }
    }
    let (mut records, dirs): (Vec<_>, Vec<_>) = campaigns.into_values().unzip();

    let mut merger = Merger {
        session,
        store: &store,
        resident: &resident,
        distinct: Vec::new(),
        unreduced: Vec::new(),
    };
    let mut order: Vec<_> = (records.iter().enumerate())
        .flat_map(|(index, record)| (0..record.findings.len()).map(move |found| (index, found)))
        .collect();
    order.sort_by_key(|&(index, found)| records[index].findings[found].first_case);
    for (index, found) in order {
        let Record { identity, findings, .. } = &mut records[index];
        let own = &mut findings[found];
        let Finding { hits, first_case, first_seconds, .. } = *own;
        let kept = merger.representative(own, identity, dirs[index])?;
        *own = Finding { hits, first_case, first_seconds, ..kept };
    }

    records.iter().try_for_each(|record| store.save_record(record))?;
    for finding in resident.iter().flat_map(|record| &record.findings) {
        if merger.distinct.iter().all(|kept| kept.file != finding.file) {
            store.remove_evidence(&finding.file)?;
        }
    }
    super::fuzz::conclude(&Summary::new(&records, store.root()), None, args.common.json, args.stats)
}

struct Merger<'a> {
    session: &'a Session<'a>,
    store: &'a Store,
    /// What the output folder held before.
    resident: &'a [Record],
    /// One finding for each bug so far, with its files in the output folder.
    distinct: Vec<Finding>,
    /// The files of those that were not reduced. They would explain any failure of their manner.
    unreduced: Vec<PathBuf>,
}

impl Merger<'_> {
    /// The earlier finding of the same bug, or else this one, brought over from the folder `dir`.
    fn representative(&mut self, finding: &Finding, of: &Identity, dir: &Path) -> Result<Finding> {
        let mut peers: Vec<_> =
            self.distinct.iter().filter(|kept| kept.origin == finding.origin).collect();
        if let Some(&same) = peers.iter().find(|kept| kept.bug.id == finding.bug.id) {
            return Ok(same.clone());
        }
        peers.retain(|kept| !self.unreduced.contains(&kept.file));
        if !peers.is_empty()
            && let Some(same) = self.recognise(&finding.under(dir), of, &peers)?
        {
            return Ok(peers[same].clone());
        }
        let mut kept = finding.clone();
        if dir != self.store.root() {
            let residents = self.resident.iter().flat_map(|record| &record.findings);
            kept.file = Store::free_case_file(&finding.bug.id, residents.chain(&self.distinct));
            self.copy_folder(&dir.join(&finding.file), &kept.file)?;
        }
        self.unreduced.extend((!of.reduce).then(|| kept.file.clone()));
        self.distinct.push(kept.clone());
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
            report::note(&format!(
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
        let suspect = Suspect { subject: (&reference).into(), failures };
        let bugs: Vec<_> = peers.iter().map(|peer| peer.bug.clone()).collect();
        Ok(triage::recognise(&tester, &[suspect], &bugs)?.concat().into_iter().flatten().next())
    }

    /// The campaign's compiler, if the user's own settings lead to it. A folder may come from a
    /// stranger, so it chooses no program and no unknown flags.
    fn tester_for(&self, finding: &Finding, of: &Identity) -> Option<Tester> {
        let settings = &self.session.settings;
        let own = settings.setup(of.origin.backend, &Choice::default()).ok()?.spec;
        let own = BackendSpec { target: Some(of.origin.target), ..own };
        let spec = BackendSpec { plant: of.spec.plant.clone(), exec: of.spec.exec, ..own };
        let tester = self.session.rig(Setup { spec, flags: Vec::new() }).ok()?.tester;
        let config = &finding.configs[0];
        let trusted = settings.trust(tester.backend(), config);
        let same = tester.backend().describe() == of.origin.compiler;
        (trusted && same).then_some(tester)
    }

    fn copy_folder(&self, case_file: &Path, to: &Path) -> Result<()> {
        let folder = case_file.parent().map(PathBuf::from).unwrap_or_default();
        let cannot = || format!("cannot read {}", folder.display());
        for entry in fs::read_dir(&folder).with_context(cannot)? {
            let entry = entry.with_context(cannot)?;
            if entry.file_type()?.is_file() {
                let contents = fs::read(entry.path()).with_context(cannot)?;
                self.store.write(&to.with_file_name(entry.file_name()), &contents)?;
            }
        }
        Ok(())
    }
}
