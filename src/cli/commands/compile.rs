//! `phidiff compile`.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use phidiff_compiler::{Options, Unsupported};
use phidiff_ir::Target;

use super::Status;
use crate::cli::args::{Compile, Emit};
use crate::console;
use crate::input::{CaseFile, InputError};
use crate::store;

pub fn run(args: &Compile) -> Result<Status> {
    let mut flags = format!("-O{} --phi-edge-split={}", args.level, args.phi_edge_split);
    flags.extend(args.disable.iter().map(|pass| format!(" --disable={pass}")));
    let options = Options { faults: args.plant.iter().copied().collect(), ..flags.parse()? };

    // An object without some of the file's functions would fail later, and less clearly.
    let file = CaseFile::read(&args.file, Some(Target::X86_32))?;
    let skipped = file.parsed.skipped_globals.iter().chain(&file.parsed.skipped);
    let errors: Vec<_> = skipped.map(|skipped| file.error(&skipped.diagnostic)).collect();
    if !errors.is_empty() {
        errors.iter().for_each(InputError::show);
        return Ok(Status::Trouble);
    }
    let module = &file.parsed.case.module;
    let locate = |error: Unsupported| match module.function_named(&error.symbol) {
        Some(function) => file.error_at(&file.parsed.spans[function], error),
        None => InputError::in_file(&file.path, error),
    };

    for pass in &args.print_after {
        console::note(&phidiff_compiler::print_after(module, &options, *pass).map_err(locate)?);
    }
    let bytes = match args.emit {
        Emit::Asm => console::inert(&phidiff_compiler::assembly(module, &options).map_err(locate)?)
            .into_bytes(),
        Emit::Obj => phidiff_compiler::compile(module, &options).map_err(locate)?.to_elf(),
    };
    match args.output.as_deref().filter(|path| *path != "-") {
        Some(path) => store::write_whole(path, &bytes)?,
        None => {
            let garbles = matches!(args.emit, Emit::Obj) && std::io::stdout().is_terminal();
            ensure!(!garbles, "an object is not for the terminal: name a file with -o");
            console::print_verbatim(bytes)?;
        }
    }
    Ok(Status::Clean)
}
