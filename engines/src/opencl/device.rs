use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use cl3::context::{create_context, release_context};
use cl3::program::{
    build_program, create_program_with_source, get_program_build_data, release_program,
};
use wattmatch_kernels::Source;

use super::discover::{device_ids, load_library, text};
use super::status::check;
use super::{Handle, Result, ffi};
use crate::device::NO_DEVICE;
use crate::{DeviceInfo, EngineError};

/// Opening a device and building a program take far longer than a pass, and every sample sets up
/// its engine anew. So both last as long as the process.
static OPENED: Mutex<Vec<Arc<Opened>>> = Mutex::new(Vec::new());

struct Opened {
    index: usize,
    id: ffi::cl_device_id,
    context: Handle,
    programs: Mutex<HashMap<Source, Handle>>,
}

// SAFETY: since OpenCL 1.1, every call on a device, a context or a program is thread-safe.
unsafe impl Send for Opened {}
// SAFETY: as above.
unsafe impl Sync for Opened {}

/// One engine's use of a device. Clones share the count of its memory.
#[derive(Clone)]
pub(crate) struct Device {
    opened: Arc<Opened>,
    info: Rc<DeviceInfo>,
    allocated: Rc<Cell<u64>>,
}

impl Device {
    pub fn open(info: Option<&DeviceInfo>) -> Result<Self> {
        load_library().map_err(EngineError::Unsupported)?;
        let info = info.ok_or_else(|| EngineError::Unsupported(NO_DEVICE.into()))?;
        if let Some(reason) = info.too_old() {
            return Err(EngineError::Unsupported(reason));
        }
        let mut all = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        let opened = match all.iter().find(|opened| opened.index == info.index) {
            Some(opened) => opened.clone(),
            None => all.push_mut(Arc::new(Opened::new(info)?)).clone(),
        };
        Ok(Self {
            opened,
            info: Rc::new(info.clone()),
            allocated: Rc::default(),
        })
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    pub(super) fn id(&self) -> ffi::cl_device_id {
        self.opened.id
    }

    pub(super) fn context(&self) -> ffi::cl_context {
        self.opened.context.raw()
    }

    /// Counts `bytes` against the device's limits until they are released.
    pub(super) fn claim(&self, bytes: usize) -> Result<()> {
        let limits = self.info.limits;
        let total = self.allocated.get().saturating_add(bytes as u64);
        for (what, needed, limit) in [
            ("one buffer", bytes as u64, limits.allocation_bytes),
            ("all buffers", total, limits.global_bytes),
        ] {
            if needed > limit {
                return Err(EngineError::Unsupported(format!(
                    "needs {needed} bytes for {what}, but the device allows {limit}; \
                     use a smaller chunk_mb or fewer patterns"
                )));
            }
        }
        self.allocated.set(total);
        Ok(())
    }

    pub(super) fn release(&self, bytes: usize) {
        self.allocated.update(|total| total - bytes as u64);
    }

    /// The built program, which lasts as long as the process.
    pub(super) fn program(&self, source: &Source) -> Result<ffi::cl_program> {
        let programs = &self.opened.programs;
        let mut programs = programs.lock().unwrap_or_else(PoisonError::into_inner);
        if !programs.contains_key(source) {
            programs.insert(source.clone(), self.build(source)?);
        }
        Ok(programs[source].raw())
    }

    fn build(&self, source: &Source) -> Result<Handle> {
        // The text goes with its length, but a compiler might stop at a zero byte.
        c_string(&source.text)?;
        let created = create_program_with_source(self.context(), &[&source.text]);
        // SAFETY: the program is new.
        let program = unsafe { Handle::new("load a program", created, release_program)? };
        let options = c_string(&source.options)?;
        let built = build_program(program.raw(), &[self.id()], &options, None, null_mut());
        if built == Err(ffi::CL_BUILD_PROGRAM_FAILURE) {
            let log = get_program_build_data(program.raw(), self.id(), ffi::CL_PROGRAM_BUILD_LOG);
            let reason = format!("kernel {} does not compile: {}", source.kernel, text(log));
            return Err(EngineError::Failed(reason));
        }
        check("build a program", built).map(|()| program)
    }
}

impl Opened {
    fn new(info: &DeviceInfo) -> Result<Self> {
        let all = device_ids().map_err(EngineError::Failed)?;
        let Some(ids) = all.get(info.index) else {
            let reason = format!("there is no OpenCL device {}", info.index);
            return Err(EngineError::Unsupported(reason));
        };
        // Pairs of a key and a value, and a zero to end them.
        let properties = [ffi::CL_CONTEXT_PLATFORM, ids.platform as isize, 0];
        let created = create_context(&[ids.device], properties.as_ptr(), None, null_mut());
        Ok(Self {
            index: info.index,
            id: ids.device,
            // SAFETY: the context is new.
            context: unsafe { Handle::new("open the device", created, release_context)? },
            programs: Mutex::default(),
        })
    }
}

pub(super) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| EngineError::Failed("a kernel's text has a zero byte".into()))
}
