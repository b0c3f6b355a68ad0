//! Tells whether a difference comes from an optimiser's freedom with internal symbols.
//!
//! The case is compiled again with the address of each internal symbol in an external global. Then
//! no interprocedural pass, whichever it is, may change them. A back end makes the same code as
//! before, since the linkage stays, and so its bug shows again.

use phidiff_backends::{BackendError, Compiled};
use phidiff_ir::{Constant, Global, Initializer, Lane, Linkage, Symbol, Type};
use phidiff_oracle::Reference;

use super::{Subject, Tester, local};

/// Whether the subject has internal symbols, and passes once their addresses escape.
pub fn passes_when_escaped(
    tester: &Tester,
    subject: Subject,
    config: &str,
) -> Result<bool, BackendError> {
    let module = &subject.reference.case.module;
    let is_internal = |symbol: &Symbol| match *symbol {
        Symbol::Global(id) => module.globals[id].linkage == Linkage::Internal,
        Symbol::Function(id) => module.functions[id].linkage == Linkage::Internal,
    };
    let mut case = subject.reference.case.clone();
    for (index, symbol) in module.symbols().filter(is_internal).enumerate() {
        let address = Constant::splat(Type::PTR, Lane::Address { symbol, offset: 0 });
        case.module.globals.push(Global {
            name: format!("phidiff.escaped{index}"),
            linkage: Linkage::External,
            ty: Type::PTR,
            initializer: Some(Initializer::Value(address)),
            read_only: false,
            align: None,
            address_space: 0,
        });
    }
    if case.module.globals.len() == module.globals.len() {
        return Ok(false);
    }
    let Ok(reference) = &Reference::new(&case, tester.target()) else { return Ok(false) };
    match &local::compile(tester, &[Subject { reference, source: subject.source }], config)?[0] {
        Compiled::Code { code, .. } => Ok(local::run(tester, reference, code)?.passed()),
        Compiled::Verified | Compiled::Unsupported(_) | Compiled::Failed(_) => Ok(false),
    }
}
