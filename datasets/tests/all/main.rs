mod captures;
mod catalogue;
mod expressions;
#[cfg(feature = "fetch")]
mod fetch;
mod flows;
mod frames;
mod limits;
mod lists;
mod published;
mod reader;
mod rules;
mod settings;
mod sources;
mod support;
mod synthetic;
