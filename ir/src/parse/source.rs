//! The user's own text, for compilers that read text.

use rustc_hash::FxHashMap;

use super::{Span, cursor::Edits};
use crate::Target;

/// Where a file's parts are, and how they must be edited before a compiler reads them.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub(super) edits: Edits,
    pub(super) symbols: FxHashMap<String, SymbolText>,
    pub(super) intrinsics: Vec<(String, Span)>,
    /// Named types, attribute groups and metadata.
    pub(super) shared: Vec<Span>,
    /// The targets that the text cannot be compiled for, because it has details of another.
    pub(super) unfit: Vec<Target>,
}

#[derive(Clone, Debug)]
pub(super) struct SymbolText {
    pub span: Span,
    /// The type as written, which a typed pointer to the symbol must repeat.
    pub ty: String,
    pub obsolete: bool,
}
