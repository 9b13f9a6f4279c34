//! Lists the platforms' devices.

use std::sync::{Mutex, PoisonError};

use ocl::core::{self as cl, DeviceId, DeviceType, PlatformId, PlatformInfo};
use ocl::ffi;

use crate::{DeviceInfo, DeviceLimits};

// From cl_khr_device_uuid, cl_khr_pci_bus_info and cl_nv_device_attribute_query.
const DEVICE_UUID_KHR: u32 = 0x106A;
const DEVICE_PCI_BUS_INFO_KHR: u32 = 0x410F;
const DEVICE_PCI_BUS_ID_NV: u32 = 0x4008;
const DEVICE_PCI_SLOT_ID_NV: u32 = 0x4009;
const DEVICE_PCI_DOMAIN_ID_NV: u32 = 0x400A;

pub(crate) fn devices() -> Result<Vec<DeviceInfo>, String> {
    let found = handles()?.into_iter().enumerate();
    Ok(found.map(|(i, (p, d))| describe(i, p, d)).collect())
}

/// Each device with its platform, in the order of [`devices`].
pub(super) fn handles() -> Result<Vec<(PlatformId, DeviceId)>, String> {
    // While one thread starts PoCL, it tells the others that there is no device.
    static LISTING: Mutex<()> = Mutex::new(());
    let _alone = LISTING.lock().unwrap_or_else(PoisonError::into_inner);
    if !any_platform() {
        return Ok(Vec::new());
    }
    let platforms = cl::get_platform_ids()
        .map_err(|error| format!("cannot list the OpenCL platforms: {error}"))?;
    // A platform whose hardware is absent answers with an error, which must not hide the others.
    let devices_of = |platform| {
        let ids = cl::get_device_ids(platform, Some(DeviceType::ALL), None).unwrap_or_default();
        ids.into_iter().map(move |id| (platform, id))
    };
    Ok(platforms.into_iter().flat_map(devices_of).collect())
}

/// `ocl` retries for ten seconds when there is no platform, so ask the loader first.
fn any_platform() -> bool {
    let mut count = 0;
    // SAFETY: with no list to fill, the call only writes `count`.
    let status = unsafe { ffi::clGetPlatformIDs(0, std::ptr::null_mut(), &mut count) };
    status == ffi::CL_SUCCESS && count > 0
}

fn describe(index: usize, platform: PlatformId, id: DeviceId) -> DeviceInfo {
    let device = Properties(id);
    let number = |key| device.number(key).unwrap_or(0);
    let gpu = number(ffi::CL_DEVICE_TYPE) & ffi::CL_DEVICE_TYPE_GPU != 0;
    DeviceInfo {
        index,
        name: device.text(ffi::CL_DEVICE_NAME),
        platform: cl::get_platform_info(platform, PlatformInfo::Name)
            .map(|name| name.to_string())
            .unwrap_or_default(),
        driver: device.text(ffi::CL_DRIVER_VERSION),
        gpu,
        compute_units: number(ffi::CL_DEVICE_MAX_COMPUTE_UNITS) as u32,
        pci_address: device.pci_address(),
        uuid: device.uuid().filter(|_| gpu),
        unified_memory: number(ffi::CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
        limits: DeviceLimits {
            workgroup: number(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE),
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

/// Reads a device's properties by their numbers, as `ocl` has no names for those of extensions.
struct Properties(DeviceId);

impl Properties {
    fn bytes(&self, key: u32) -> Option<Vec<u8>> {
        cl::get_device_info_raw(self.0, key).ok()
    }

    fn text(&self, key: u32) -> String {
        let bytes = self.bytes(key).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        text.trim_end_matches('\0').trim().to_owned()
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

    fn pci_address(&self) -> Option<String> {
        let [domain, bus, device, function] = if self.has("cl_khr_pci_bus_info") {
            let bytes = self.bytes(DEVICE_PCI_BUS_INFO_KHR)?;
            let words: [[u8; 4]; 4] = bytes.as_chunks().0.try_into().ok()?;
            words.map(|word| u32::from_ne_bytes(word).into())
        } else if self.has("cl_nv_device_attribute_query") {
            let domain = self.number(DEVICE_PCI_DOMAIN_ID_NV).unwrap_or(0);
            let bus = self.number(DEVICE_PCI_BUS_ID_NV)?;
            let slot = self.number(DEVICE_PCI_SLOT_ID_NV)?;
            [domain, bus, slot >> 3, slot & 7]
        } else {
            return None;
        };
        Some(format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
    }

    fn uuid(&self) -> Option<String> {
        if !self.has("cl_khr_device_uuid") {
            return None;
        }
        let bytes = self.bytes(DEVICE_UUID_KHR)?.try_into().ok()?;
        let hex = format!("{:032x}", u128::from_be_bytes(bytes));
        let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &hex[range]);
        Some(format!("GPU-{}", groups.join("-")))
    }
}
