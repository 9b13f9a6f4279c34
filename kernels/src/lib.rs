//! The OpenCL sources of wattmatch's engines, and their build options.
//!
//! All are OpenCL C 1.2 without extensions, for little-endian devices.

pub mod dfa;
pub mod dfc;
pub mod nfa;
pub mod pfac;
pub mod sieve;

/// The helpers of a kernel that lists matches, and the arguments that it starts with.
pub const LISTING: &str = concat!(
    include_str!("../cl/listing.cl"),
    include_str!("../cl/packets.cl")
);

/// What a user's kernel sees beside [`LISTING`].
pub const OWN: &str = include_str!("../cl/own.cl");

/// The kernel `load`, which keeps a device busy for the sensors' step test.
pub const LOAD: &str = include_str!("../cl/load.cl");

/// The bytes past the end of its input that a kernel may read. Their values do not matter.
pub const INPUT_PADDING: usize = 32;

/// All that is needed to build one kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// The program's text.
    pub text: String,
    /// The compiler's options.
    pub options: String,
    /// The kernel's name.
    pub kernel: String,
}

impl Source {
    /// Joins `files`, and defines each of `defines` as an unsigned constant.
    pub fn new(kernel: &str, files: &[&str], defines: &[(&str, u32)]) -> Self {
        let define = |(name, value): &(&str, u32)| format!(" -D{name}={value}u");
        // Drivers print a count of warnings on the terminal unless told -w.
        let options = "-cl-std=CL1.2 -w".to_owned();
        Self {
            text: files.concat(),
            options: options + &defines.iter().map(define).collect::<String>(),
            kernel: kernel.into(),
        }
    }

    /// Defines `FOR_WORKGROUP`, which stands before each kernel. It tells the compiler the size of
    /// a work-group, so that it can keep to the registers that so many work-items leave each other.
    pub fn for_workgroup(&self, size: usize) -> Self {
        let attribute = format!("__attribute__((reqd_work_group_size({size}, 1, 1)))");
        Self {
            text: format!("#define FOR_WORKGROUP {attribute}\n{}", self.text),
            ..self.clone()
        }
    }
}
