use sha2::{Digest, Sha256};
use wattmatch_datasets::{PatternSet, TrafficSpec, View, catalogue};
use wattmatch_testing::data;

use crate::support::{assert_mentions, read_all};

#[test]
fn every_listed_file_belongs_to_an_entry() {
    let files: Vec<_> = catalogue::entries()
        .flat_map(|entry| entry.files())
        .collect();
    assert_eq!(
        files.len() + 1,
        include_str!("../../src/catalogue/files.tsv")
            .lines()
            .count()
    );
    assert!(files.iter().all(|file| file.url.starts_with("https://")));
    let by_hand = catalogue::entries().filter(|entry| entry.files().is_empty());
    assert_eq!(
        by_hand.map(|entry| entry.name).collect::<Vec<_>>(),
        ["iscx-2012"]
    );
    assert_mentions(
        catalogue::find("et-2016").unwrap_err(),
        "did you mean `et-2015`?",
    );
}

#[test]
fn the_pinned_traffic_is_that_of_our_figures() {
    let Some(data) = data() else { return };
    let files = catalogue::find("open-traffic").unwrap().files();
    assert_eq!(
        files.len(),
        data.join("traffic").read_dir().unwrap().count()
    );
    for file in files {
        let mut spec = TrafficSpec::new(format!("{}/traffic/{}.gz", data.display(), file.name));
        spec.view = Some(View::Raw);
        let bytes = read_all(&spec, &PatternSet::default());
        assert_eq!(file.bytes, Some(bytes.len() as u64));
        assert_eq!(file.sha256, Some(format!("{:x}", Sha256::digest(bytes))));
    }
}
