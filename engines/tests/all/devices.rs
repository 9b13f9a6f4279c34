//! Choosing a device.

use std::fs;

use wattmatch_engines::{DeviceInfo, choose_device, hidden_mali};

fn machine(devices: &[(&str, &str, bool, u32)]) -> Vec<DeviceInfo> {
    let device = |(index, &(name, platform, gpu, compute_units)): (_, &(&str, &str, _, _))| {
        let (name, platform) = (name.into(), platform.into());
        DeviceInfo {
            index,
            name,
            platform,
            gpu,
            compute_units,
            ..DeviceInfo::default()
        }
    };
    devices.iter().enumerate().map(device).collect()
}

fn chosen(devices: &[DeviceInfo], wanted: Option<&str>) -> usize {
    choose_device(devices, wanted).unwrap().index
}

const POCL: (&str, &str, bool, u32) = ("pthread-EPYC", "Portable Computing Language", false, 256);

#[test]
fn a_gpu_wins_whatever_the_order() {
    let devices = machine(&[POCL, ("NVIDIA GeForce RTX 4090", "NVIDIA CUDA", true, 128)]);
    assert_eq!(chosen(&devices, None), 1);
    for (wanted, index) in [
        ("0", 0),
        ("CPU", 0),
        ("portable", 0),
        ("gpu", 1),
        (" rtx", 1),
        ("4090", 1),
    ] {
        assert_eq!(chosen(&devices, Some(wanted)), index, "{wanted}");
    }
    assert_eq!(devices[0].label(), "pthread-EPYC (CPU, not a GPU)");
    assert_eq!(devices[1].label(), devices[1].name);
}

#[test]
fn of_two_malis_the_larger_wins() {
    let mali = |units| ("Mali-T628", "ARM Platform", true, units);
    assert_eq!(chosen(&machine(&[mali(4), mali(2)]), None), 0);
    assert_eq!(chosen(&machine(&[mali(2), mali(4)]), Some("mali")), 1);
    assert_eq!(chosen(&machine(&[mali(4), mali(2)]), Some("1")), 1);
    assert_eq!(chosen(&machine(&[mali(4), mali(4)]), None), 0);
}

#[test]
fn a_device_that_is_not_there_gets_the_list() {
    for wanted in ["gpu", "1", "mali"] {
        let error = choose_device(&machine(&[POCL]), Some(wanted)).unwrap_err();
        assert!(
            error.ends_with("0 = pthread-EPYC (CPU, not a GPU)"),
            "{error}"
        );
    }
    assert!(choose_device(&[], None).unwrap_err().contains("install"));
}

#[test]
fn a_mali_that_opencl_does_not_offer_is_noticed() {
    let offered = machine(&[POCL, ("Mali-T628", "ARM Platform", true, 4)]);
    for (folder, compatible, is_mali) in [
        ("class/misc/mali0", "", true),
        ("devices/11800000.mali", "", true),
        (
            "devices/platform/soc/11800000.gpu",
            "samsung,exynos5420-mali\0arm,mali-t628\0",
            true,
        ),
        (
            "devices/platform/soc/13000000.gpu",
            "samsung,exynos4210-mali\0arm,mali-400\0",
            false,
        ),
        (
            "devices/platform/d00c0000.mali",
            "amlogic,meson-gxbb-mali\0arm,mali-450\0",
            false,
        ),
        ("devices/platform/17000000.gpu", "nvidia,ga10b\0", false),
    ] {
        let sysfs = tempfile::tempdir().unwrap();
        let node = sysfs.path().join(folder).join("of_node");
        fs::create_dir_all(&node).unwrap();
        fs::write(node.join("compatible"), compatible).unwrap();
        let remedy = hidden_mali(&offered[..1], sysfs.path());
        assert_eq!(
            remedy.is_some_and(|m| m.contains("armocl.icd")),
            is_mali,
            "{folder}"
        );
        assert_eq!(hidden_mali(&offered, sysfs.path()), None);
    }
}

#[test]
fn a_mali_400_under_arms_own_driver_is_not_taken_for_one_with_opencl() {
    let sysfs = tempfile::tempdir().unwrap();
    let add = |folder| fs::create_dir_all(sysfs.path().join(folder)).unwrap();
    add("devices/13000000.mali");
    assert!(hidden_mali(&[], sysfs.path()).is_some());
    add("class/misc/mali");
    assert_eq!(hidden_mali(&[], sysfs.path()), None);
}

#[test]
fn of_two_drivers_for_one_card_the_one_with_opencl_1_2_wins() {
    let mut drivers = machine(&[
        ("Radeon", "Clover", true, 36),
        ("Radeon", "rusticl", true, 36),
    ]);
    drivers[0].opencl_c = Some((1, 1));
    drivers[1].opencl_c = Some((1, 2));
    assert_eq!(chosen(&drivers, None), 1);
}

#[test]
fn a_discrete_gpu_wins_over_an_integrated_one_with_more_compute_units() {
    let mut laptop = machine(&[
        ("Intel Iris Xe", "Intel", true, 96),
        ("RTX 3050", "NVIDIA CUDA", true, 16),
    ]);
    laptop[0].unified_memory = true;
    assert_eq!(chosen(&laptop, None), 1);
    assert_eq!(chosen(&laptop, Some("iris")), 0);
}
