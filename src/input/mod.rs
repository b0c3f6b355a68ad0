//! Finds and reads users' case files.

mod error;

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use error::InputError;
use phidiff_ir::{Case, Diagnostic, MAX_FILE_BYTES, Parsed, Target};
use phidiff_oracle::Reference;
use walkdir::WalkDir;

use crate::process::cancel;

/// The files among `paths`, and the `.ll` files below the folders among them.
pub fn case_paths(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<InputError>) {
    let (mut files, mut errors) = (Vec::new(), Vec::new());
    for path in paths {
        if is_stdin(path) || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let before = files.len();
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_file() && is_ir(entry.path()) => {
                    files.push(entry.into_path())
                }
                Ok(_) => {}
                Err(error) => errors.push(InputError::general(error)),
            }
        }
        if files.len() == before {
            errors.push(InputError::in_file(path, "this folder holds no .ll files"));
        }
    }
    (files, errors)
}

fn is_ir(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ll"))
}

pub fn serialize_path<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&path.to_string_lossy())
}

/// Whether the path stands for standard input.
fn is_stdin(path: &Path) -> bool {
    path == "-" || path == "/dev/stdin"
}

/// A copy of standard input, if one of the paths stands for it. A worker cannot read the terminal,
/// and one that is started again must read the same text.
pub fn save_stdin(paths: &[PathBuf]) -> io::Result<Option<File>> {
    if !paths.iter().any(|path| is_stdin(path)) {
        return Ok(None);
    }
    let mut copy = tempfile::tempfile()?;
    copy.write_all(&read_limited(io::stdin())?)?;
    Ok(Some(copy))
}

/// One byte past the limit is enough for the parser to refuse a file.
fn read_limited(from: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

pub struct CaseFile {
    pub path: PathBuf,
    /// Whether `path` can be read again, as a pipe cannot.
    pub is_stored: bool,
    pub text: String,
    pub parsed: Parsed,
    line_starts: Vec<usize>,
}

impl CaseFile {
    /// `target` is the user's choice, which overrules the file's own.
    pub fn read(path: &Path, target: Option<Target>) -> Result<Self, InputError> {
        let is_stored = !is_stdin(path) && path.is_file();
        let (path, bytes) = if is_stdin(path) {
            (Path::new("<stdin>"), read_limited(io::stdin()))
        } else if is_stored {
            (path, File::open(path).and_then(read_limited))
        } else {
            // A pipe may keep its reader waiting for ever, as a compiler may.
            let bytes = cancel::guard(|| Ok(File::open(path).and_then(read_limited)));
            (path, bytes.unwrap_or_else(|_| Err(io::Error::other("stopped while waiting"))))
        };
        let bytes =
            bytes.map_err(|error| InputError::in_file(path, format!("cannot read it: {error}")))?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let parsed = phidiff_ir::parse_for(&text, target).map_err(|error| {
            InputError::on_line(path, &text, error.line, error.span, &error.message)
        })?;
        let line_starts = text.match_indices('\n').map(|(newline, _)| newline + 1).collect();
        Ok(Self { path: path.to_owned(), is_stored, text, parsed, line_starts })
    }

    /// The file as it is read for this target, with the data layout of this version of LLVM.
    pub fn laid_out_for(&self, target: Target, llvm: Option<u32>) -> Result<Self, InputError> {
        let parsed = phidiff_ir::parse_for_llvm(&self.text, Some(target), llvm);
        let mut parsed = parsed.map_err(|error| self.error(&error))?;
        parsed.retarget(target);
        Ok(Self {
            path: self.path.clone(),
            is_stored: self.is_stored,
            text: self.text.clone(),
            parsed,
            line_starts: self.line_starts.clone(),
        })
    }

    pub fn line_of(&self, span: &Range<usize>) -> usize {
        1 + self.line_starts.partition_point(|start| *start <= span.start)
    }

    pub fn error_at(&self, span: &Range<usize>, message: impl fmt::Display) -> InputError {
        InputError::on_line(
            &self.path,
            &self.text,
            self.line_of(span),
            span.clone(),
            &message.to_string(),
        )
    }

    pub fn error(&self, diagnostic: &Diagnostic) -> InputError {
        self.error_at(&diagnostic.span, &diagnostic.message)
    }

    /// The errors in functions and globals that the parser left out.
    pub fn invalid_parts(&self) -> Vec<InputError> {
        let skipped = self.parsed.skipped.iter().chain(&self.parsed.skipped_globals);
        let invalid = skipped.filter(|it| it.diagnostic.problem == phidiff_ir::Problem::Invalid);
        let mut errors: Vec<_> = invalid.map(|it| self.error(&it.diagnostic)).collect();
        errors.sort_by_key(InputError::line);
        errors.dedup();
        errors
    }

    /// The case of these `call` lines, which are given by their places in the header.
    pub fn stated_case(&self, calls: &[usize]) -> Case {
        let whole = &self.parsed.case;
        // A finding may be about a global that its one function does not use.
        if !calls.is_empty() && calls.len() == whole.calls.len() {
            return whole.pruned(&whole.idle_globals());
        }
        let Case { module, calls: all, noise, rival } = &self.parsed.case;
        let calls = calls.iter().map(|index| all[*index].clone()).collect();
        Case::extract(module, calls, *noise, rival.clone())
    }

    /// The `call` lines among `calls` that state another result than `reference` has for them.
    pub fn contradictions(&self, calls: &[usize], reference: &Reference) -> Vec<InputError> {
        let contradiction = |(index, ..): (usize, _, _)| {
            let actual = reference.show(index).to_string();
            let message = format!(
                "the stated result is not the interpreter's: {}",
                actual.lines().next().unwrap_or_default()
            );
            self.error_at(&self.parsed.call_spans[calls[index]], message)
        };
        reference.contradicted_calls().map(contradiction).collect()
    }
}
