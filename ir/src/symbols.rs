//! Which symbols a program refers to, and programs without those that nothing reaches.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::{
    Body, Call, Case, Constant, FuncId, GlobalId, Initializer, Lane, Module, Rival, Symbol,
    ValueData,
};

impl Constant {
    pub fn for_each_symbol(&self, visit: &mut impl FnMut(Symbol)) {
        for lane in &self.lanes {
            if let Lane::Address { symbol, .. } = lane {
                visit(*symbol);
            }
        }
    }
}

impl Initializer {
    pub fn for_each_constant(&self, visit: &mut impl FnMut(&Constant)) {
        match self {
            Self::Value(constant) => visit(constant),
            Self::Aggregate(parts) => parts.iter().for_each(|part| part.for_each_constant(visit)),
            Self::Zero | Self::Undef | Self::Bytes(_) => {}
        }
    }

    pub fn for_each_constant_mut(&mut self, visit: &mut impl FnMut(&mut Constant)) {
        match self {
            Self::Value(constant) => visit(constant),
            Self::Aggregate(all) => all.iter_mut().for_each(|it| it.for_each_constant_mut(visit)),
            Self::Zero | Self::Undef | Self::Bytes(_) => {}
        }
    }
}

impl Module {
    /// The globals, then the functions.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> + use<> {
        self.globals.keys().map(Symbol::Global).chain(self.functions.keys().map(Symbol::Function))
    }

    pub fn body(&self, symbol: Symbol) -> Option<&Body> {
        match symbol {
            Symbol::Function(function) => self.functions[function].body.as_ref(),
            Symbol::Global(_) => None,
        }
    }

    /// Visits each mention of a symbol in the operands or the initializer of `user`.
    pub fn for_each_reference(&self, user: Symbol, mut visit: impl FnMut(Symbol)) {
        let mut visit = |constant: &Constant| constant.for_each_symbol(&mut visit);
        if let Symbol::Global(global) = user {
            self.globals[global].initializer.iter().for_each(|it| it.for_each_constant(&mut visit));
        }
        let Some(body) = self.body(user) else { return };
        for block in body.blocks.values() {
            block
                .for_each_operand(|value| body.as_constant(value).into_iter().for_each(&mut visit));
        }
    }

    /// Visits the constants of every initializer and body, unused ones too.
    pub fn for_each_constant_mut(&mut self, mut visit: impl FnMut(&mut Constant)) {
        let initializers = self.globals.values_mut().flat_map(|global| &mut global.initializer);
        initializers.for_each(|initializer| initializer.for_each_constant_mut(&mut visit));
        for body in self.functions.values_mut().flat_map(|function| &mut function.body) {
            for data in body.values.values_mut() {
                if let ValueData::Constant(constant) = data {
                    visit(constant);
                }
            }
        }
    }
}

impl Case {
    /// Visits the constants of the module, the calls and the rival.
    pub fn for_each_constant_mut(&mut self, mut visit: impl FnMut(&mut Constant)) {
        self.module.for_each_constant_mut(&mut visit);
        let calls = self.calls.iter_mut();
        calls.flat_map(|call| call.args.iter_mut().chain(&mut call.expected)).for_each(&mut visit);
        self.rival.iter_mut().for_each(|rival| visit(&mut rival.value));
    }

    /// The case with only what its calls, its rival and `kept` reach, in the same order but renumbered.
    pub fn pruned(&self, kept: &[GlobalId]) -> Self {
        let (calls, rival) = (self.calls.clone(), self.rival.clone());
        Self { module: Module::default(), calls, rival, ..*self }.filled_from(&self.module, kept)
    }

    /// The globals that are defined, and that nothing mentions.
    pub fn idle_globals(&self) -> Vec<GlobalId> {
        let (module, mut used) = (&self.module, self.reached(&self.module, &[]));
        module.symbols().for_each(|user| module.for_each_reference(user, |it| _ = used.insert(it)));
        let defined = module.globals.iter().filter(|(_, global)| global.initializer.is_some());
        defined.map(|(id, _)| id).filter(|id| !used.contains(&Symbol::Global(*id))).collect()
    }

    /// A case of only that part of `module` which `calls` and `rival` reach. It takes time in
    /// proportion to that part.
    pub fn extract(module: &Module, calls: Vec<Call>, noise: u64, rival: Option<Rival>) -> Self {
        Self { module: Module::default(), calls, noise, rival }.filled_from(module, &[])
    }

    fn reached(&self, module: &Module, kept: &[GlobalId]) -> BTreeSet<Symbol> {
        let mut pending: Vec<_> = self.calls.iter().map(|c| Symbol::Function(c.function)).collect();
        let cell = self.rival.as_ref().map(|rival| &rival.global);
        pending.extend(kept.iter().chain(cell).copied().map(Symbol::Global));
        let stated = self.calls.iter().flat_map(|call| call.args.iter().chain(&call.expected));
        for constant in stated.chain(self.rival.as_ref().map(|rival| &rival.value)) {
            constant.for_each_symbol(&mut |symbol| pending.push(symbol));
        }
        let mut reached = BTreeSet::new();
        while let Some(symbol) = pending.pop() {
            if reached.insert(symbol) {
                module.for_each_reference(symbol, |used| pending.push(used));
            }
        }
        reached
    }

    fn filled_from(mut self, module: &Module, kept: &[GlobalId]) -> Self {
        self.module.llvm = module.llvm;
        let mut renumbering = Renumbering::default();
        for symbol in self.reached(module, kept) {
            match symbol {
                Symbol::Global(id) => {
                    let new = self.module.globals.push(module.globals[id].clone());
                    renumbering.globals.insert(id, new);
                }
                Symbol::Function(id) => {
                    let new = self.module.functions.push(module.functions[id].clone());
                    renumbering.functions.insert(id, new);
                }
            }
        }
        renumbering.apply(&mut self);
        self
    }
}

/// The new id of each symbol that is kept.
#[derive(Default)]
pub(crate) struct Renumbering {
    pub globals: FxHashMap<GlobalId, GlobalId>,
    pub functions: FxHashMap<FuncId, FuncId>,
}

impl Renumbering {
    pub fn get(&self, symbol: Symbol) -> Option<Symbol> {
        match symbol {
            Symbol::Global(id) => self.globals.get(&id).copied().map(Symbol::Global),
            Symbol::Function(id) => self.functions.get(&id).copied().map(Symbol::Function),
        }
    }

    /// Only a constant that nothing uses can name a symbol that is gone. It becomes poison.
    pub fn apply(&self, case: &mut Case) {
        case.for_each_constant_mut(|constant| {
            for lane in &mut constant.lanes {
                if let Lane::Address { symbol, offset } = *lane {
                    let moved = self.get(symbol).map(|symbol| Lane::Address { symbol, offset });
                    *lane = moved.unwrap_or(Lane::Poison);
                }
            }
        });
        case.calls.iter_mut().for_each(|call| call.function = self.functions[&call.function]);
        case.rival.iter_mut().for_each(|rival| rival.global = self.globals[&rival.global]);
    }
}
