//! A program: its globals, and its functions with their signatures.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Align, Body, DataLayout, Initializer, Symbol, Target, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "@f");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "@g");

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub globals: PrimaryMap<GlobalId, Global>,
    /// Intrinsics are instructions, and are not listed here.
    pub functions: PrimaryMap<FuncId, Function>,
    /// The major version of LLVM whose data layout the program was read or generated for. `None`
    /// stands for the newest.
    pub llvm: Option<u32>,
}

impl Module {
    pub fn layout(&self, target: Target) -> DataLayout {
        target.layout(self.llvm)
    }

    /// The symbol's name, without the `@`.
    pub fn name(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Global(global) => &self.globals[global].name,
            Symbol::Function(function) => &self.functions[function].name,
        }
    }

    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.functions.iter().find(|(_, function)| function.name == name).map(|(id, _)| id)
    }

    /// The functions that have a body.
    pub fn bodies(&self) -> impl Iterator<Item = (FuncId, &Body)> {
        self.functions.iter().filter_map(|(id, function)| Some((id, function.body.as_ref()?)))
    }

    pub fn instruction_count(&self) -> usize {
        self.bodies().map(|(_, body)| body.instruction_count()).sum()
    }
}

/// Whether other modules can name a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Linkage {
    #[default]
    External,
    Internal,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    pub name: String,
    pub linkage: Linkage,
    pub ty: Type,
    /// `None` for a global that is only declared.
    pub initializer: Option<Initializer>,
    pub read_only: bool,
    pub align: Align,
    pub address_space: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub signature: Signature,
    /// `None` for a function that is only declared.
    pub body: Option<Body>,
    /// Attributes that steer code generation but not the run, as LLVM spells them: `optsize`.
    pub hints: Vec<String>,
    pub promises: FunctionPromises,
}

/// What attributes let the compiler assume about a call of a function with a body. A call that
/// breaks one of them has undefined behaviour.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FunctionPromises {
    pub no_return: bool,
    /// It does not trap.
    pub will_return: bool,
    pub no_recurse: bool,
    /// `writeonly` or `readnone`.
    pub no_read: bool,
    /// `readonly` or `readnone`.
    pub no_write: bool,
    /// The position of the parameter that it returns.
    pub returned: Option<usize>,
}

impl FunctionPromises {
    /// The attributes that follow the parameters, in a spelling that every LLVM reads.
    pub fn attributes(self) -> impl Iterator<Item = &'static str> {
        let attributes = [
            (self.no_recurse, "norecurse"),
            (self.no_return, "noreturn"),
            (self.no_read && self.no_write, "readnone"),
            (!self.no_read && self.no_write, "readonly"),
            (self.will_return, "willreturn"),
            (self.no_read && !self.no_write, "writeonly"),
        ];
        attributes.into_iter().filter_map(|(holds, name)| holds.then_some(name))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    pub convention: Convention,
    pub params: Vec<Param>,
    pub result: Option<Param>,
}

impl Signature {
    /// Whether both have the same LLVM function type, whatever their attributes.
    pub fn same_types(&self, other: &Self) -> bool {
        let ty = |param: &Param| param.ty;
        self.result.as_ref().map(ty) == other.result.as_ref().map(ty)
            && self.params.iter().map(ty).eq(other.params.iter().map(ty))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Convention {
    #[default]
    C,
    /// `fastcc`, which the harness cannot call.
    Fast,
    /// `amdgpu_kernel`.
    Kernel,
}

/// A parameter or a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub ty: Type,
    pub extension: Option<Extension>,
    pub promises: Option<Box<Promises>>,
}

impl From<Type> for Param {
    fn from(ty: Type) -> Self {
        Self { ty, extension: None, promises: None }
    }
}

/// `signext` or `zeroext`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    Sign,
    Zero,
}

/// What attributes or metadata let the compiler assume about a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Promises {
    /// An undefined or poison value is undefined behaviour.
    pub no_undef: bool,
    /// A null pointer becomes poison.
    pub non_null: bool,
    /// A misaligned pointer becomes poison.
    pub align: Align,
    /// A pointer to fewer bytes than this is undefined behaviour.
    pub dereferenceable: u64,
    /// Half-open ranges that may wrap. If there are any, a lane outside them all becomes poison.
    pub ranges: Vec<(u128, u128)>,
}
