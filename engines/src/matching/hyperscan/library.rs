//! The few functions of libhs that are used, as `hs_compile.h` and `hs_runtime.h` declare them.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use wattmatch_datasets::{Expression, Pattern, PatternSet};

use crate::EngineError;
use crate::matching::Batch;

const SUCCESS: c_int = 0;
const NO_MEMORY: c_int = -2;
const FLAG_CASELESS: c_uint = 1;

#[derive(Clone, Copy)]
pub(super) enum Mode {
    Block = 1,
    Stream = 2,
}

type Handle = *mut c_void;
type OnMatch = unsafe extern "C" fn(c_uint, u64, u64, c_uint, *mut c_void) -> c_int;
type Scan =
    unsafe extern "C" fn(Handle, *const u8, c_uint, c_uint, Handle, OnMatch, *mut c_void) -> c_int;
type Compile = unsafe extern "C" fn(
    *const *const u8,
    *const c_uint,
    *const c_uint,
    c_uint,
    c_uint,
    *const c_void,
    *mut Handle,
    *mut *mut CompileError,
) -> c_int;

#[repr(C)]
struct CompileError {
    message: *const c_char,
    expression: c_int,
}

pub(super) struct Library {
    version: unsafe extern "C" fn() -> *const c_char,
    valid_platform: unsafe extern "C" fn() -> c_int,
    compile: Compile,
    free_compile_error: unsafe extern "C" fn(*mut CompileError) -> c_int,
    database_size: unsafe extern "C" fn(Handle, *mut usize) -> c_int,
    free_database: unsafe extern "C" fn(Handle) -> c_int,
    alloc_scratch: unsafe extern "C" fn(Handle, *mut Handle) -> c_int,
    free_scratch: unsafe extern "C" fn(Handle) -> c_int,
    scan: Scan,
    open_stream: unsafe extern "C" fn(Handle, c_uint, *mut Handle) -> c_int,
    scan_stream: Scan,
    close_stream: unsafe extern "C" fn(Handle, Handle, Option<OnMatch>, *mut c_void) -> c_int,
    _loaded: libloading::Library,
}

impl Library {
    /// Loads the library on the first call.
    pub fn get() -> Result<&'static Self, EngineError> {
        static LIBRARY: OnceLock<Result<Library, String>> = OnceLock::new();
        let library = LIBRARY.get_or_init(|| {
            let library = Self::load().map_err(|error| {
                format!(
                    "cannot load Hyperscan ({error}); install libhyperscan5, or \
                     libvectorscan5 on 64-bit ARM. Neither runs on 32-bit ARM"
                )
            })?;
            // SAFETY: the call takes nothing.
            match unsafe { (library.valid_platform)() } {
                SUCCESS => Ok(library),
                _ => Err("this processor lacks the instructions that Hyperscan needs".into()),
            }
        });
        library
            .as_ref()
            .map_err(|reason| EngineError::Unsupported(reason.clone()))
    }

    fn load() -> Result<Self, libloading::Error> {
        // SAFETY: loading libhs has no preconditions, the types are those of its headers for all of
        // version 5, and the functions are kept beside the library that holds them.
        unsafe {
            let library = libloading::Library::new("libhs.so.5")?;
            Ok(Self {
                version: *library.get(b"hs_version")?,
                valid_platform: *library.get(b"hs_valid_platform")?,
                compile: *library.get(b"hs_compile_multi")?,
                free_compile_error: *library.get(b"hs_free_compile_error")?,
                database_size: *library.get(b"hs_database_size")?,
                free_database: *library.get(b"hs_free_database")?,
                alloc_scratch: *library.get(b"hs_alloc_scratch")?,
                free_scratch: *library.get(b"hs_free_scratch")?,
                scan: *library.get(b"hs_scan")?,
                open_stream: *library.get(b"hs_open_stream")?,
                scan_stream: *library.get(b"hs_scan_stream")?,
                close_stream: *library.get(b"hs_close_stream")?,
                _loaded: library,
            })
        }
    }

    pub fn version(&self) -> String {
        // SAFETY: the result is a static string that ends in a zero.
        let text = unsafe { CStr::from_ptr((self.version)()) }.to_string_lossy();
        // The date of the build follows.
        text.split(' ').next().unwrap_or_default().into()
    }

    /// Compiles for the processor that this runs on.
    pub fn compile(&'static self, set: &PatternSet, mode: Mode) -> Result<Database, EngineError> {
        let flag = |p: &Pattern| if p.nocase() { FLAG_CASELESS } else { 0 };
        let literal = |(id, p)| (id, flag(p), expression(p).into());
        let literals = (0..).zip(set.patterns()).map(literal);
        let terminated = |e: &Expression| (e.id(), 0, [e.text(), b"\0"].concat());
        let expressions = set.expressions().iter().map(terminated);
        let (ids, flags, texts): (Vec<c_uint>, Vec<c_uint>, Vec<Vec<u8>>) =
            literals.chain(expressions).collect();
        let starts: Vec<*const u8> = texts.iter().map(|text| text.as_ptr()).collect();
        let count = ids.len() as c_uint;
        let (mut handle, mut error) = (null_mut(), null_mut());
        // SAFETY: each of the three arrays has `count` elements, and each text ends in a zero.
        let status = unsafe {
            (self.compile)(
                starts.as_ptr(),
                flags.as_ptr(),
                ids.as_ptr(),
                count,
                mode as c_uint,
                null(),
                &mut handle,
                &mut error,
            )
        };
        if !error.is_null() {
            // SAFETY: the library filled in the error, and it is freed once, after its last use.
            let (message, pattern) = unsafe {
                let message = CStr::from_ptr((*error).message).to_string_lossy();
                let parts = (message.into_owned(), (*error).expression);
                (self.free_compile_error)(error);
                parts
            };
            return Err(EngineError::Unsupported(match ids.get(pattern as usize) {
                Some(id) => format!("Hyperscan refuses pattern {id}: {message}"),
                _ => format!("Hyperscan refuses the patterns: {message}"),
            }));
        }
        check("hs_compile_multi", status)?;
        Ok(Database {
            library: self,
            handle,
        })
    }
}

/// The pattern as a regular expression, with the zero that ends a C string.
///
/// Hyperscan sees that it is a literal, and matches it as fast as one from `hs_compile_lit_multi`.
/// That function is avoided: in 5.4.0, a long literal that ends in a run of one byte makes scans
/// fail (https://github.com/intel/hyperscan/issues/303).
fn expression(pattern: &Pattern) -> String {
    let spell = |&byte: &u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("\\x{byte:02x}"),
    };
    pattern.bytes().iter().map(spell).collect::<String>() + "\0"
}

fn check(function: &str, status: c_int) -> Result<(), EngineError> {
    match status {
        SUCCESS => Ok(()),
        NO_MEMORY => Err(EngineError::Unsupported(
            "Hyperscan ran out of memory".into(),
        )),
        _ => Err(EngineError::Failed(format!(
            "{function} failed with error {status}"
        ))),
    }
}

pub(super) struct Database {
    library: &'static Library,
    handle: Handle,
}

// SAFETY: a database never changes, and Hyperscan lets threads share it.
unsafe impl Sync for Database {}
// SAFETY: it is plain memory, which any thread may free.
unsafe impl Send for Database {}

impl Database {
    pub fn bytes(&self) -> Result<usize, EngineError> {
        let mut bytes = 0;
        // SAFETY: the database is alive.
        let status = unsafe { (self.library.database_size)(self.handle, &mut bytes) };
        check("hs_database_size", status).map(|()| bytes)
    }

    pub fn scratch(&self) -> Result<Scratch, EngineError> {
        let library = self.library;
        let mut handle = null_mut();
        // SAFETY: the database is alive, and a null handle asks for new space.
        let status = unsafe { (library.alloc_scratch)(self.handle, &mut handle) };
        check("hs_alloc_scratch", status).map(|()| Scratch { library, handle })
    }

    pub fn scan(
        &self,
        scratch: &mut Scratch,
        block: &[u8],
        found: &mut Batch,
    ) -> Result<(), EngineError> {
        unsafe extern "C" fn on_match(
            id: c_uint,
            _start: u64,
            end: u64,
            _flags: c_uint,
            found: *mut c_void,
        ) -> c_int {
            // SAFETY: this is the batch that `scan` lent for the length of its call.
            unsafe { &mut *found.cast::<Batch>() }.push(id, end as usize);
            0
        }
        let bytes = block.as_ptr();
        let len = block.len() as c_uint;
        let found = std::ptr::from_mut(found).cast();
        // SAFETY: the handles are alive, no other thread has the scratch, and Hyperscan checks
        // that it suits the database.
        check("hs_scan", unsafe {
            (self.library.scan)(self.handle, bytes, len, 0, scratch.handle, on_match, found)
        })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // SAFETY: this is the database's only owner.
        unsafe { (self.library.free_database)(self.handle) };
    }
}

pub(super) struct Scratch {
    library: &'static Library,
    handle: Handle,
}

// SAFETY: any one thread at a time may use scratch space.
unsafe impl Send for Scratch {}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: this is the scratch's only owner.
        unsafe { (self.library.free_scratch)(self.handle) };
    }
}

/// A database of [`Mode::Stream`], and the stream that is open on it, if any.
pub(super) struct Streaming {
    stream: Handle,
    scratch: Scratch,
    database: Database,
}

// SAFETY: any one thread at a time may use a stream.
unsafe impl Send for Streaming {}

/// Takes a pattern's id, and the end of its match counting from the start of the stream.
type Report<'a> = &'a mut dyn FnMut(u32, u64);

unsafe extern "C" fn report(
    id: c_uint,
    _start: u64,
    end: u64,
    _flags: c_uint,
    to: *mut c_void,
) -> c_int {
    // SAFETY: this is the function that `Streaming` lent for the length of its call.
    let report = unsafe { &mut *to.cast::<Report>() };
    report(id, end);
    0
}

impl Streaming {
    pub fn new(database: Database) -> Result<Self, EngineError> {
        Ok(Self {
            stream: null_mut(),
            scratch: database.scratch()?,
            database,
        })
    }

    /// Opens a stream unless one is open, and goes on with `bytes`.
    pub fn scan(&mut self, bytes: &[u8], mut to: Report) -> Result<(), EngineError> {
        let library = self.database.library;
        let to = (&raw mut to).cast();
        if self.stream.is_null() {
            // SAFETY: the database is alive, and outlives the stream.
            let status =
                unsafe { (library.open_stream)(self.database.handle, 0, &mut self.stream) };
            check("hs_open_stream", status)?;
        }
        let (bytes, len) = (bytes.as_ptr(), bytes.len() as c_uint);
        // SAFETY: the stream is open, and the scratch is its database's.
        check("hs_scan_stream", unsafe {
            (library.scan_stream)(self.stream, bytes, len, 0, self.scratch.handle, report, to)
        })
    }

    /// Reports what matches at the end of the open stream, if there is one.
    pub fn close(&mut self, mut to: Report) -> Result<(), EngineError> {
        let stream = std::mem::replace(&mut self.stream, null_mut());
        if stream.is_null() {
            return Ok(());
        }
        let library = self.database.library;
        let to = (&raw mut to).cast();
        // SAFETY: the stream was open, and is now forgotten.
        check("hs_close_stream", unsafe {
            (library.close_stream)(stream, self.scratch.handle, Some(report), to)
        })
    }
}

impl Drop for Streaming {
    fn drop(&mut self) {
        let _ = self.close(&mut |_, _| {});
    }
}
