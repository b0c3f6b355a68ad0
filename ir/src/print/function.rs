//! Function headers, blocks, phis and terminators.

use std::{
    cell::Cell,
    fmt::{self, Display, Formatter, from_fn},
};

use rustc_hash::FxHashMap;

use super::{
    LocalNames,
    syntax::{Syntax, list},
};
use crate::{
    BlockId, Body, Convention, Extension, FuncId, Function, Lane, Linkage, Param, Phi, Symbol,
    Terminator, Value,
};

/// The first version with the `range` attribute.
const RANGE_ATTRIBUTE_LLVM: u32 = 19;

pub(super) fn write(
    f: &mut Formatter,
    syntax: Syntax,
    id: FuncId,
    function: &Function,
) -> fmt::Result {
    let inside = function.body.as_ref().map(|body| FunctionSyntax::new(syntax, body));
    let signature = &function.signature;
    f.write_str(match (&inside, function.linkage) {
        (None, _) => "declare ",
        (Some(_), Linkage::External) => "define ",
        (Some(_), Linkage::Internal) => "define internal ",
    })?;
    let params = list(signature.params.iter().enumerate(), |(index, param)| {
        let name = inside.as_ref().and_then(|it| Some(it.value(*it.body.params.get(index)?)));
        from_fn(move |f| {
            syntax.param(param).fmt(f)?;
            if function.promises.returned == Some(index) {
                f.write_str(" returned")?;
            }
            name.iter().try_for_each(|name| write!(f, " {name}"))
        })
    });
    let (convention, result) = (convention(signature.convention), syntax.result(&signature.result));
    write!(f, "{convention}{result} {}({params})", syntax.symbol(Symbol::Function(id)))?;
    function.promises.attributes().try_for_each(|promise| write!(f, " {promise}"))?;
    function.hints.iter().try_for_each(|hint| write!(f, " {hint}"))?;
    inside.iter().try_for_each(|inside| inside.write_blocks(f))
}

pub(super) fn convention(convention: Convention) -> &'static str {
    match convention {
        Convention::C => "",
        Convention::Fast => "fastcc ",
        Convention::Kernel => "amdgpu_kernel ",
    }
}

impl Syntax<'_> {
    pub(super) fn param(self, param: &Param) -> impl Display {
        from_fn(move |f| {
            self.ty(param.ty).fmt(f)?;
            self.for_each_attribute(param, |attribute| write!(f, " {attribute}"))
        })
    }

    pub(super) fn result(self, result: &Option<Param>) -> impl Display {
        from_fn(move |f| {
            if let Some(result) = result {
                self.for_each_attribute(result, |attribute| write!(f, "{attribute} "))?;
            }
            self.result_type(result.as_ref().map(|result| result.ty)).fmt(f)
        })
    }

    fn for_each_attribute(
        self,
        param: &Param,
        mut write: impl FnMut(fmt::Arguments) -> fmt::Result,
    ) -> fmt::Result {
        match param.extension {
            Some(Extension::Sign) => write(format_args!("signext"))?,
            Some(Extension::Zero) => write(format_args!("zeroext"))?,
            None => {}
        }
        let Some(promises) = &param.promises else { return Ok(()) };
        if promises.no_undef {
            write(format_args!("noundef"))?;
        }
        if promises.non_null {
            write(format_args!("nonnull"))?;
        }
        if let Some(bytes) = promises.align {
            write(format_args!("align {bytes}"))?;
        }
        if promises.dereferenceable > 0 {
            write(format_args!("dereferenceable({})", promises.dereferenceable))?;
        }
        match promises.ranges[..] {
            [(start, end)] if self.llvm >= RANGE_ATTRIBUTE_LLVM => {
                let ty = param.ty.element();
                write(format_args!("range({ty} {start}, {end})"))
            }
            _ => Ok(()),
        }
    }
}

/// The syntax inside one body.
pub(super) struct FunctionSyntax<'a> {
    pub syntax: Syntax<'a>,
    pub body: &'a Body,
    pub names: LocalNames,
    /// How many casts between typed pointers have been written. They get LLVM's numbered names.
    pub casts: Cell<u32>,
}

impl<'a> FunctionSyntax<'a> {
    pub fn new(syntax: Syntax<'a>, body: &'a Body) -> Self {
        Self { syntax, body, names: LocalNames::new(body), casts: Cell::new(0) }
    }

    pub fn value(&self, value: Value) -> impl Display {
        from_fn(move |f| match self.body.as_constant(value) {
            Some(constant) => self.syntax.constant(constant).fmt(f),
            None => write!(f, "%{}", self.names.value(value)),
        })
    }

    pub fn type_of(&self, value: Value) -> impl Display {
        self.syntax.ty(self.body.ty(value))
    }

    pub fn typed(&self, value: Value) -> impl Display {
        from_fn(move |f| write!(f, "{} {}", self.type_of(value), self.value(value)))
    }

    fn label(&self, block: BlockId) -> impl Display {
        from_fn(move |f| write!(f, "label %{}", self.names.block(block)))
    }

    fn write_blocks(&self, f: &mut Formatter) -> fmt::Result {
        let edges = self.edges_to_phis();
        f.write_str(" {\n")?;
        for (id, block) in &self.body.blocks {
            writeln!(f, "{}:", self.names.block(id))?;
            for phi in &block.phis {
                f.write_str("  ")?;
                self.write_phi(f, phi, |from| edges.get(&(from, id)).copied().unwrap_or(1))?;
                f.write_str("\n")?;
            }
            for inst in &block.insts {
                f.write_str("  ")?;
                self.write_inst(f, inst)?;
                f.write_str("\n")?;
            }
            f.write_str("  ")?;
            self.write_terminator(f, &block.terminator, "\n    ")?;
            f.write_str("\n")?;
        }
        f.write_str("}")
    }

    /// How many edges lead from one block to another that has phis.
    fn edges_to_phis(&self) -> FxHashMap<(BlockId, BlockId), usize> {
        let has_phis = |to: &BlockId| self.body.blocks.get(*to).is_some_and(|b| !b.phis.is_empty());
        let mut edges = FxHashMap::default();
        for (from, block) in &self.body.blocks {
            for to in block.terminator.targets().into_iter().filter(has_phis) {
                *edges.entry((from, to)).or_default() += 1;
            }
        }
        edges
    }

    pub fn write_phi(
        &self,
        f: &mut Formatter,
        phi: &Phi,
        edges_from: impl Fn(BlockId) -> usize,
    ) -> fmt::Result {
        let entries =
            phi.incoming.iter().flat_map(|entry| std::iter::repeat_n(*entry, edges_from(entry.0)));
        let entries = list(entries, |(block, value)| {
            from_fn(move |f| write!(f, "[ {}, %{} ]", self.value(value), self.names.block(block)))
        });
        write!(f, "{} = phi {} {entries}", self.value(phi.result), self.type_of(phi.result))
    }

    /// `gap` comes before each case of a switch.
    pub fn write_terminator(
        &self,
        f: &mut Formatter,
        terminator: &Terminator,
        gap: &str,
    ) -> fmt::Result {
        match terminator {
            Terminator::Return(None) => f.write_str("ret void"),
            Terminator::Return(Some(value)) => write!(f, "ret {}", self.typed(*value)),
            Terminator::Jump(target) => write!(f, "br {}", self.label(*target)),
            Terminator::Branch { condition, if_true, if_false } => {
                let (if_true, if_false) = (self.label(*if_true), self.label(*if_false));
                write!(f, "br {}, {if_true}, {if_false}", self.typed(*condition))
            }
            Terminator::Switch { value, default, cases } => {
                write!(f, "switch {}, {} [", self.typed(*value), self.label(*default))?;
                let ty = self.body.ty(*value).element();
                for (bits, target) in cases {
                    write!(f, "{gap}{ty} ")?;
                    self.syntax.write_lane(f, ty, Lane::Bits(*bits))?;
                    write!(f, ", {}", self.label(*target))?;
                }
                f.write_str(" ]")
            }
            Terminator::Unreachable => f.write_str("unreachable"),
        }
    }
}
