use std::fs;

use super::*;

#[test]
fn only_a_command_s_own_unedited_files_are_replaced() {
    let folder = folder();
    let path = |name| folder.path().join(name);
    let write = |owner, force, text| {
        let mut outputs = Outputs::open(folder.path(), owner, force);
        let written = ["own", "edited", "foreign"].map(|name| outputs.write(name, text).unwrap());
        (written, outputs.finish().unwrap().len())
    };
    fs::write(path("foreign"), "mine").unwrap();
    assert_eq!(write("report", false, "1"), ([true, true, false], 1));
    fs::write(path("edited"), "mine").unwrap();
    for _ in 0..2 {
        assert_eq!(write("report", false, "2"), ([true, false, false], 2));
    }
    assert_eq!(write("compare", false, "3"), ([false; 3], 3));
    let texts = || ["own", "edited", "foreign"].map(|name| fs::read_to_string(path(name)).unwrap());
    assert_eq!(texts(), ["2", "mine", "mine"]);
    assert_eq!(write("report", true, "4"), ([true; 3], 0));
    assert_eq!(texts(), ["4"; 3]);
}

#[test]
fn a_file_is_replaced_in_one_step_and_is_known_after_a_crash() {
    let folder = folder();
    let path = folder.path().join("table");
    // Neither is finished, as if the process had died.
    Outputs::open(folder.path(), "report", false)
        .write("table", "old")
        .unwrap();
    let reader = fs::File::open(&path).unwrap();
    assert!(
        Outputs::open(folder.path(), "report", false)
            .write("table", "new")
            .unwrap()
    );
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert_eq!(fs::read_to_string(path).unwrap(), "new");
}
