//! `phidiff run`.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use phidiff_ir::{Case, Problem};
use phidiff_oracle::{Reference, make_up_inputs};

use super::Status;
use crate::console;
use crate::input::CaseFile;
use crate::setup::selection::{Selection, select};
use crate::setup::settings::Settings;

/// How many made-up calls are shown for each function of a file without `call` lines.
const MADE_UP_CALLS: usize = 4;

pub fn run(settings: &Settings, path: &Path) -> Result<Status> {
    let file = CaseFile::read(path, settings.command_line.target())?;
    let target = match select(settings, &file)? {
        Selection::Tested(selected) => selected[0].setup.spec.chosen_target(),
        Selection::Untested(why) => bail!("{}: {why}", file.path.display()),
    };
    let file = file.laid_out_for(target, None)?;
    ensure!(target.runs(), "{target} code is only compiled and verified, never run");
    let mut errors = file.invalid_parts();
    let skipped = file.parsed.skipped.iter().map(|skipped| &skipped.diagnostic);
    for why in skipped.filter(|why| why.problem == Problem::Unsupported) {
        console::note(&format!("unsupported: {}", file.error(why)));
    }

    let Case { module, calls, noise, .. } = &file.parsed.case;
    let stated = (0..calls.len()).map(|index| (Ok(file.stated_case(&[index])), Some(index)));
    let unstated = module.bodies().filter(|_| calls.is_empty());
    let made_up =
        unstated.map(|(function, _)| (make_up_inputs(module, function, target, *noise), None));
    let mut conclusive = 0;
    for (case, index) in stated.chain(made_up) {
        match case.as_ref().map_err(Clone::clone).and_then(|case| Reference::new(case, target)) {
            Ok(reference) => {
                let shown = 0..reference.runs.len().min(MADE_UP_CALLS);
                console::print(
                    shown.map(|call| reference.show(call).to_string()).collect::<String>(),
                )?;
                conclusive += reference.conclusive().count();
                errors.extend(file.contradictions(index.as_slice(), &reference));
            }
            Err(reason) => console::note(&format!("unsupported: {}: {reason}", path.display())),
        }
    }
    errors.iter().for_each(|error| error.show());
    if !errors.is_empty() {
        return Ok(Status::Trouble);
    }
    Ok(Status::conclude(false, (conclusive == 0).then(|| "no call was conclusive".to_owned())))
}
