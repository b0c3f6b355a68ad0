//! The order of the passes.

use phidiff_ir::{Body, Function, Module, Symbol};

use crate::allocate::{Intervals, Liveness, UsageTable, allocate_registers};
use crate::edges::{Move, ParallelMove, split_edges};
use crate::emit::{Translator, emit_function, global_section};
use crate::frame::Frame;
use crate::pool::Pool;
use crate::symbols::{SymbolId, Symbols};
use crate::{
    Definition, Object, Options, Pass, Section, SectionKind, Unsupported, hir, import, layout, mir,
    optimise, select,
};

const TEXT: usize = 0;
const POOL: usize = 1;

/// Sees each function as it goes through, whether or not the configuration has the pass named.
pub trait Observer {
    fn begin(&mut self, _: &Function) {}
    fn high_level(&mut self, _after: Pass, _: &hir::Function, _: &Symbols) {}
    fn machine(&mut self, _after: Pass, _: &mir::Function, _: &Symbols) {}
    fn allocated(&mut self, _: &mir::Function, _: &UsageTable, _: &Liveness, _: &Intervals) {}
    fn parallel_move(&mut self, _: &ParallelMove, _: &[Move]) {}
    fn framed(&mut self, _: Translator) {}
    /// `offsets` has each block's place in the text section.
    fn emitted(&mut self, _: &Function, _: &hir::Function, _: &mir::Function, _offsets: &[u32]) {}
}

impl Observer for () {}

struct Pipeline<'a, O> {
    options: &'a Options,
    observer: &'a mut O,
    symbols: Symbols,
    text: Section,
    pool: Pool,
}

pub fn compile_module(
    module: &Module,
    options: &Options,
    observer: &mut impl Observer,
) -> Result<Object, Unsupported> {
    let unsupported =
        |symbol| move |construct| Unsupported { symbol: module.name(symbol).to_owned(), construct };
    let (symbols, text) = (Symbols::new(module), Section::new(SectionKind::Text, 16));
    let mut pipeline = Pipeline { options, observer, symbols, text, pool: Pool::new(options) };
    for (id, body) in module.bodies() {
        let symbol = Symbol::Function(id);
        let function = &module.functions[id];
        pipeline
            .function(function, body, pipeline.symbols.id(symbol))
            .map_err(unsupported(symbol))?;
    }

    let Pipeline { mut symbols, text, pool, .. } = pipeline;
    let whole = |section, bytes: &[u8]| Definition { section, offset: 0, size: bytes.len() as u32 };
    symbols.define(Symbols::POOL, whole(POOL, &pool.section.bytes));
    let mut sections = Vec::with_capacity(2 + module.globals.len());
    sections.extend([text, pool.section]);
    for (id, global) in &module.globals {
        let (symbol, Some(initializer)) = (Symbol::Global(id), &global.initializer) else {
            continue;
        };
        let section = global_section(global, initializer, &symbols).map_err(unsupported(symbol))?;
        symbols.define(symbols.id(symbol), whole(sections.len(), &section.bytes));
        sections.push(section);
    }
    Ok(Object { sections, symbols: symbols.list })
}

impl<O: Observer> Pipeline<'_, O> {
    /// Fails with the construct that is not supported.
    fn function(&mut self, source: &Function, body: &Body, symbol: SymbolId) -> Result<(), String> {
        let (options, faults) = (self.options, self.options.faults);
        self.observer.begin(source);

        let high = &mut import::import(&source.signature, body, &mut self.symbols, options)?;
        self.observer.high_level(Pass::HelperCalls, high, &self.symbols);
        self.high_level(Pass::AllocaMerging, high, optimise::merge_allocas);
        self.high_level(Pass::LoopDepths, high, optimise::find_loop_depths);
        self.high_level(Pass::PhiLowering, high, |f| optimise::lower_phis(f, faults));
        self.high_level(Pass::AddressModes, high, |f| optimise::infer_address_modes(f, faults));
        self.high_level(Pass::DeadCode, high, optimise::remove_dead_code);
        let uses = &high.use_counts();
        self.high_level(Pass::RmwFusion, high, |f| optimise::fuse_read_modify_write(f, uses));
        self.high_level(Pass::LoadFolding, high, |f| optimise::fold_loads(f, uses, faults));
        self.high_level(Pass::CmpxchgFusion, high, |f| optimise::fuse_cmpxchg(f, uses, faults));
        self.high_level(Pass::CompareFusion, high, |f| optimise::fuse_compares(f, uses, faults));

        let function = &mut select::select_instructions(high, uses, &mut self.pool, options);
        self.observer.machine(Pass::InstructionSelection, function, &self.symbols);
        let usages = UsageTable::new(function);
        let liveness = Liveness::new(function, &usages, options);
        let intervals = Intervals::new(function, &liveness, options);
        self.observer.machine(Pass::Liveness, function, &self.symbols);
        let mut used = allocate_registers(function, &usages, &intervals, options);
        self.observer.machine(Pass::RegisterAllocation, function, &self.symbols);
        self.observer.allocated(function, &usages, &liveness, &intervals);
        let observe = |parallel: &_, steps: &_| self.observer.parallel_move(parallel, steps);
        used.wide |= split_edges(function, &liveness, faults, observe);
        self.observer.machine(Pass::EdgeSplitting, function, &self.symbols);
        let frame = &Frame::new(function, &usages, used, faults);
        self.observer.machine(Pass::Frame, function, &self.symbols);
        self.observer.framed(Translator { function, frame });
        self.machine(Pass::Contraction, function, layout::contract_empty_blocks);
        self.machine(Pass::BlockOrder, function, layout::order_blocks);
        self.machine(Pass::BranchOptimisation, function, |f| layout::optimise_branches(f, faults));

        let translator = Translator { function, frame };
        let offsets = emit_function(translator, symbol, &mut self.text, &mut self.pool.section);
        let (offset, end) = (offsets[0], self.text.bytes.len() as u32);
        self.symbols.define(symbol, Definition { section: TEXT, offset, size: end - offset });
        self.observer.emitted(source, high, function, &offsets);
        Ok(())
    }

    fn high_level(
        &mut self,
        pass: Pass,
        function: &mut hir::Function,
        run: impl FnOnce(&mut hir::Function),
    ) {
        if self.options.runs(pass) {
            run(function);
        }
        self.observer.high_level(pass, function, &self.symbols);
    }

    fn machine(
        &mut self,
        pass: Pass,
        function: &mut mir::Function,
        run: impl FnOnce(&mut mir::Function),
    ) {
        if self.options.runs(pass) {
            run(function);
        }
        self.observer.machine(pass, function, &self.symbols);
    }
}
