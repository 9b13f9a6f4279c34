//! Opens the OpenCL library, and lists its platforms' devices.

use std::sync::{Mutex, PoisonError};

use cl3::device::{get_device_data, get_device_ids};
use cl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE;
use cl3::platform::{get_platform_data, get_platform_ids};

use super::ffi;
use crate::{DeviceInfo, DeviceLimits};

/// From `cl_nv_device_attribute_query`.
const CL_DEVICE_PCI_DOMAIN_ID_NV: u32 = 0x400A;

/// `DEFAULT_JS_HARD_STOP_TICKS_CL` of Arm's kernel driver: 50 ticks of 100 ms.
const MALI_WATCHDOG_MS: u64 = 5000;
/// `JOB_TIMEOUT_MS` of Panfrost, the mainline kernel's driver for the same GPUs.
const PANFROST_WATCHDOG_MS: u64 = 500;
/// NVIDIA's driver tells only that a card has a limit, as one with a display does. It is seconds.
const NVIDIA_WATCHDOG_MS: u64 = 2000;

pub(super) struct DeviceId {
    pub platform: ffi::cl_platform_id,
    pub device: ffi::cl_device_id,
}

/// Opens the library on the first call. Every other use of OpenCL comes after this.
pub(super) fn load_library() -> Result<(), String> {
    if !cfg!(feature = "opencl") {
        return Err("this build has no OpenCL; build again with --features opencl".into());
    }
    match cl3::load_library() {
        Ok(_) => Ok(()),
        Err(error) => Err(format!(
            "cannot open the OpenCL library ({error}); install ocl-icd-libopencl1 and your GPU's \
             OpenCL driver, or pocl-opencl-icd to run the kernels on the CPU"
        )),
    }
}

pub(crate) fn devices() -> Result<Vec<DeviceInfo>, String> {
    let all = device_ids()?.into_iter().enumerate();
    Ok(all.map(|(index, id)| describe(index, id)).collect())
}

/// In the order of [`devices`].
pub(super) fn device_ids() -> Result<Vec<DeviceId>, String> {
    load_library()?;
    // While one thread starts PoCL, it tells the others that there is no device.
    static LISTING: Mutex<()> = Mutex::new(());
    let _alone = LISTING.lock().unwrap_or_else(PoisonError::into_inner);
    let platforms = match get_platform_ids() {
        Err(DLOPEN_FUNCTION_NOT_AVAILABLE) => {
            return Err("the library has no OpenCL functions; check OPENCL_DYLIB_PATH".into());
        }
        // A loader that has no drivers answers with an error.
        listed => listed.unwrap_or_default(),
    };
    // So does a platform whose hardware is absent, which must not hide the others.
    let devices_of = |platform| {
        let devices = get_device_ids(platform, ffi::CL_DEVICE_TYPE_ALL).unwrap_or_default();
        let id = move |device| DeviceId { platform, device };
        devices.into_iter().map(id)
    };
    Ok(platforms.into_iter().flat_map(devices_of).collect())
}

/// A string that the driver returned; empty if it returned none.
pub(super) fn text(bytes: Result<Vec<u8>, i32>) -> String {
    let bytes = bytes.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.trim_end_matches('\0').trim().to_owned()
}

fn describe(index: usize, id: DeviceId) -> DeviceInfo {
    let device = Properties(id.device);
    let number = |key| device.number(key).unwrap_or(0);
    let gpu = number(ffi::CL_DEVICE_TYPE) & ffi::CL_DEVICE_TYPE_GPU != 0;
    DeviceInfo {
        index,
        name: device.text(ffi::CL_DEVICE_NAME),
        platform: text(get_platform_data(id.platform, ffi::CL_PLATFORM_NAME)),
        driver: device.text(ffi::CL_DRIVER_VERSION),
        gpu,
        vendor_id: number(ffi::CL_DEVICE_VENDOR_ID) as u32,
        compute_units: number(ffi::CL_DEVICE_MAX_COMPUTE_UNITS) as u32,
        pci_address: device.pci_address(),
        uuid: device.uuid().filter(|_| gpu),
        unified_memory: number(ffi::CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
        opencl_c: opencl_c(&device.text(ffi::CL_DEVICE_OPENCL_C_VERSION)),
        timer_ns: number(ffi::CL_DEVICE_PROFILING_TIMER_RESOLUTION),
        limits: DeviceLimits {
            workgroup: number(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE),
            kernel_workgroup: None,
            watchdog_ms: device.watchdog_ms(),
            local_bytes: number(ffi::CL_DEVICE_LOCAL_MEM_SIZE),
            allocation_bytes: number(ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE),
            global_bytes: number(ffi::CL_DEVICE_GLOBAL_MEM_SIZE),
            image_width: match number(ffi::CL_DEVICE_IMAGE_SUPPORT) {
                0 => 0,
                _ => number(ffi::CL_DEVICE_IMAGE2D_MAX_WIDTH),
            },
            image_buffer_pixels: number(ffi::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE),
            constant_bytes: number(ffi::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
        },
    }
}

/// Reads a device's properties. One that the driver does not know is `None` or empty.
struct Properties(ffi::cl_device_id);

impl Properties {
    fn bytes(&self, key: u32) -> Option<Vec<u8>> {
        get_device_data(self.0, key).ok()
    }

    fn text(&self, key: u32) -> String {
        text(get_device_data(self.0, key))
    }

    /// A `cl_uint`, `cl_ulong` or `size_t`.
    fn number(&self, key: u32) -> Option<u64> {
        let bytes = self.bytes(key)?;
        match bytes[..].try_into() {
            Ok(word) => Some(u32::from_ne_bytes(word).into()),
            Err(_) => Some(u64::from_ne_bytes(bytes.try_into().ok()?)),
        }
    }

    fn has(&self, extension: &str) -> bool {
        let extensions = self.text(ffi::CL_DEVICE_EXTENSIONS);
        extensions.split_whitespace().any(|name| name == extension)
    }

    fn watchdog_ms(&self) -> Option<u64> {
        if let Some(ms) = mali_watchdog_ms(&self.text(ffi::CL_DEVICE_NAME)) {
            return Some(ms);
        }
        let has_limit = self.has("cl_nv_device_attribute_query")
            && self.number(ffi::CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV)? != 0;
        has_limit.then_some(NVIDIA_WATCHDOG_MS)
    }

    fn pci_address(&self) -> Option<String> {
        let [domain, bus, device, function] = if self.has("cl_khr_pci_bus_info") {
            let bytes = self.bytes(ffi::CL_DEVICE_PCI_BUS_INFO_KHR)?;
            let words: [[u8; 4]; 4] = bytes.as_chunks().0.try_into().ok()?;
            words.map(|word| u32::from_ne_bytes(word).into())
        } else if self.has("cl_nv_device_attribute_query") {
            let domain = self.number(CL_DEVICE_PCI_DOMAIN_ID_NV).unwrap_or(0);
            let bus = self.number(ffi::CL_DEVICE_PCI_BUS_ID_NV)?;
            let slot = self.number(ffi::CL_DEVICE_PCI_SLOT_ID_NV)?;
            [domain, bus, slot >> 3, slot & 7]
        } else if self.has("cl_amd_device_attribute_query") {
            return amd_address(&self.bytes(ffi::CL_DEVICE_TOPOLOGY_AMD)?);
        } else {
            return None;
        };
        Some(format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
    }

    fn uuid(&self) -> Option<String> {
        if !self.has("cl_khr_device_uuid") {
            return None;
        }
        let bytes = self.bytes(ffi::CL_DEVICE_UUID_KHR)?.try_into().ok()?;
        let hex = format!("{:032x}", u128::from_be_bytes(bytes));
        let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &hex[range]);
        Some(format!("GPU-{}", groups.join("-")))
    }
}

fn mali_watchdog_ms(device_name: &str) -> Option<u64> {
    match device_name.contains("Panfrost") {
        true => Some(PANFROST_WATCHDOG_MS),
        false => device_name.contains("Mali").then_some(MALI_WATCHDOG_MS),
    }
}

/// From `OpenCL C MAJOR.MINOR`, which the vendor's own words may follow.
fn opencl_c(version: &str) -> Option<(u32, u32)> {
    let number = version.strip_prefix("OpenCL C ")?.split(' ').next()?;
    let (major, minor) = number.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// From a `cl_device_topology_amd`: a `cl_uint` that is 1 for PCIe, 17 unused bytes, and the address.
fn amd_address(topology: &[u8]) -> Option<String> {
    let (kind, rest) = topology.split_first_chunk()?;
    let [bus, device, function] = rest.get(17..20)?.try_into().ok()?;
    (u32::from_ne_bytes(*kind) == 1).then(|| format!("{bus:02x}:{device:02x}.{function:x}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mali_has_the_watchdog_of_its_driver() {
        let names = ["Mali-T628", "Mali-G52 (Panfrost)", "NVIDIA H100"];
        assert_eq!(
            names.map(super::mali_watchdog_ms),
            [Some(5000), Some(500), None]
        );
    }

    #[test]
    fn a_radeon_s_address_is_read_from_its_topology() {
        let topology = [&1u32.to_ne_bytes()[..], &[0; 17], &[0xc3, 0, 0]].concat();
        assert_eq!(super::amd_address(&topology).unwrap(), "c3:00.0");
        assert_eq!(super::amd_address(&[0; 24]), None);
    }
}
