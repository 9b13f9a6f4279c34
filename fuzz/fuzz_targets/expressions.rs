//! Any bytes as a regular expression. One that is taken must read the same when written out.
#![no_main]

use wattmatch_datasets::Expression;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, body)) = bytes.split_first() else {
        return;
    };
    let flags = b"imsxAE"
        .iter()
        .enumerate()
        .filter(|(bit, _)| choice >> bit & 1 == 1);
    if let Ok(expression) = Expression::new(0, body, &Vec::from_iter(flags.map(|(_, &flag)| flag)))
    {
        assert_eq!(Expression::new(0, expression.text(), b""), Ok(expression));
    }
});
