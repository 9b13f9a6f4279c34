//! The `records` view.

use wattmatch_datasets::{Error, PatternSet, TrafficSpec, View};
use wattmatch_testing::data;

use crate::support::{Folder, assert_mentions, read_all, saved_forms};

fn spec(source: String, columns: &[&str]) -> TrafficSpec {
    TrafficSpec {
        view: Some(View::Records),
        columns: columns.iter().map(ToString::to_string).collect(),
        ..TrafficSpec::new(source)
    }
}

/// The size of a record, and all the bytes.
fn packed(text: impl AsRef<[u8]>, columns: &[&str]) -> Result<(usize, Vec<u8>), Error> {
    let folder = Folder::new();
    let spec = spec(folder.save("meter.csv", text), columns);
    let size = spec.open(&PatternSet::default())?.record_bytes().unwrap();
    Ok((size, read_all(&spec, &PatternSet::default())))
}

#[test]
fn numbers_pack_alike_from_any_spreadsheet_or_library() {
    let expected = [60, 1500, -20, 120, 1503, 0, 180, 2000, 5]
        .map(i32::to_le_bytes)
        .concat();
    let texts = [
        "time,litres,heat\n60,1.5,-2\n120,1.503,0\n180,2,0.5\n",
        "time,litres,heat\n,l,K\n60,1.5,-2\n120,1.503,0\n180,2,0.5\n",
        "60,1.500,-2.0\n120, 1.503, -0.0\n180,2.000,+0.50\n",
        "sep=;\nMeter of 2012\ntime;litres;heat;;\n60;1,5;-2;;\n;;\n120;1,503;0\n180;2;0,5\n",
        "\"time\"\t\"litres\"\t\"heat\"\n\"60\"\t1.5\t-2\n120\t1.503\t0\n180\t2\t.5\n",
        ",time,litres,heat\n0,60,1.5,-2.0\n1,120,1.503,0.0\n2,180,2.0,0.5\n",
        ",0,1,2\n0,60,1.5,-2.0\n1,120,1.503,0.0\n2,180,2.0,0.5\n",
        "# time litres heat\n6.0e+01 1.5e+00  -2.0e+00\n1.2e+02 1.502999999999999892e+00 0.0e+00\n1.8e+02 2e0 5.0e-01\n",
    ];
    for text in texts {
        for form in saved_forms(text) {
            assert_eq!(packed(form, &[]).unwrap(), (12, expected.clone()), "{text}");
        }
    }
}

#[test]
fn columns_are_chosen_by_name_or_number_and_fields_grow_to_fit() {
    let text = "when,Count,share\n2012-04-01 07:00,4000000000,0.1\n2012-04-01 07:01,1,1e-30\n";
    let narrow = [4_000_000_000u32, 1].map(u32::to_le_bytes).concat();
    assert_eq!(packed(text, &["count"]).unwrap(), (4, narrow));
    let wide = [0.1f64.to_bits(), 4_000_000_000, 1e-30f64.to_bits(), 1]
        .map(u64::to_le_bytes)
        .concat();
    assert_eq!(packed(text, &["3", "2"]).unwrap(), (8 * 2, wide));
    let odd = (1i64 << 60) + 1;
    assert_eq!(
        packed(format!("{odd}\n"), &[]).unwrap().1,
        odd.to_le_bytes()
    );
    assert_mentions(packed(text, &["shares"]).unwrap_err(), "`share`");
    assert_mentions(packed(text, &[]).unwrap_err(), "meter.csv:2: column when");
}

#[test]
fn what_is_no_table_of_numbers_is_refused_with_its_line() {
    for (text, part) in [
        ("a,b\n1,2\n3,\n", ":3: column b"),
        ("a,b\n1,2\n3,NaN\n", ":3: column b"),
        ("1,x\n3,4\n", ":1: column 2"),
        (",2\n3,4\n", ":1: column 1"),
        ("a,b\n1,2\n3,4,5\n1,2\n", ":3: the row has more"),
        ("a\n1,5\n2,5\n", "the header 1"),
        ("a;b\n1.25;2,5\n", ":2: column a"),
        (
            "a;b\n1.000;2\n12.500;3\n",
            "1.000 may have decimals or thousands",
        ),
        ("a\tb\n1,000\t2\n", "1,000 may have decimals or thousands"),
        ("a,b\n\"1,000\",2\n", ":2: column a"),
        ("a,b\n1,2\nTotal,2\n", ":3: this line looks like a total"),
        (
            "a,b\n1,2\n3,5\n1,1\n5,8\n",
            ":5: this line looks like a total",
        ),
        ("<html>Not found</html>\n", "rows of numbers"),
    ] {
        assert_mentions(packed(text, &[]).unwrap_err(), part);
    }
}

#[test]
fn the_water_meter_has_its_readings() {
    let Some(data) = data() else { return };
    let source = data.join("readings/water.csv.gz").display().to_string();
    let bytes = read_all(&spec(source, &[]), &PatternSet::default());
    assert_eq!(bytes.len(), 99_999 * 16);
    assert_eq!(
        bytes[16..32],
        [1_333_263_660, 45_291_311, 3785, 0]
            .map(u32::to_le_bytes)
            .concat()
    );
}
