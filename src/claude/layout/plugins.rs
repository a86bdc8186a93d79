//! Plugins' manifests, and the marketplaces that offer them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::finder::Finder;
use super::{Marketplace, Offer, Plugin};
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::claude::SETTINGS_PATH;
use crate::source::path;
use crate::source::syntax::{Node, json, text};

const SKIPPED: &str = "so Claude Code skips the whole plugin.";

impl Finder<'_> {
    /// A file of a folder's `.claude-plugin`: its real path and its text.
    fn manifest(&mut self, dir: &str, name: &str) -> Result<Option<(String, String)>> {
        let Some(file) = self.file(&path::join(dir, &format!(".claude-plugin/{name}")))? else { return Ok(None) };
        self.layout.consulted.insert(file.real_path().to_owned());
        Ok(Some((
            file.real_path().to_owned(),
            text::decode_utf8(&self.snapshot.bytes(&file.path)?.unwrap_or_default()),
        )))
    }

    /// Reads the marketplaces in `dirs`, and gives the folders that they offer as plugins.
    pub fn marketplaces(&mut self, dirs: &BTreeSet<String>) -> Result<Vec<String>> {
        for dir in dirs {
            let Some((file, source)) = self.manifest(dir, "marketplace.json")? else { continue };
            let Ok(root) = json::parse(&source) else { continue };
            let plugin_root = root.at(&["metadata", "pluginRoot"]).and_then(Node::as_str).unwrap_or_default();
            let offer = |entry: &Node| {
                let (name, source) = (entry.str_at("name")?.to_owned(), entry.get("source")?);
                let relative = source.as_str()?;
                let below = if relative.starts_with("./") { "" } else { plugin_root };
                let dir = path::normalize(&format!("{dir}/{below}/{relative}"))?;
                Some(Offer { name, dir, entry: entry.clone(), place: Place::new(&file, source.line) })
            };
            let offers = root.items_at("plugins").iter().filter_map(offer).collect();
            let name = root.str_at("name").unwrap_or_default().to_owned();
            self.layout.marketplaces.push(Marketplace { name, dir: dir.clone(), offers });
        }
        let offered =
            self.layout.marketplaces.iter().flat_map(|marketplace| &marketplace.offers).map(|offer| offer.dir.clone());
        Ok(offered
            .filter(|dir| self.snapshot.has_dir(dir) && !(self.is_ignored)(&path::join(dir, SETTINGS_PATH)))
            .collect())
    }

    pub fn plugin(&mut self, dir: &str) -> Result<Option<Plugin>> {
        let mut hooks = self.file(&path::join(dir, "hooks/hooks.json"))?;
        let Some((file, source)) = self.manifest(dir, "plugin.json")? else {
            // A marketplace's entry stands in for a missing manifest.
            let mut offers = self.layout.marketplaces.iter().flat_map(|marketplace| &marketplace.offers);
            let Some(offer) = offers.find(|offer| offer.dir == dir).cloned() else { return Ok(None) };
            return Ok(Some(Plugin {
                components: self.components(dir, Some(&offer.entry))?,
                name: offer.name,
                fault: None,
                hooks,
            }));
        };
        let manifest = json::parse_leniently(&source);
        if hooks.is_none()
            && let Some(declared) = manifest.as_ref().and_then(|manifest| manifest.get("hooks"))
        {
            let named = declared.as_str().and_then(|named| path::normalize(&path::join(dir, named)));
            hooks = self.file(named.as_deref().unwrap_or(&file))?;
        }
        let fault = fault_of(&file, &source);
        // What a rejected manifest lists is no guide to what the plugin holds.
        let lists = manifest.as_ref().filter(|manifest| bad_path(manifest).is_none());
        Ok(Some(Plugin {
            name: manifest.as_ref().and_then(|manifest| manifest.str_at("name")).unwrap_or(path::name(dir)).to_owned(),
            components: self.components(dir, lists)?,
            fault,
            hooks,
        }))
    }
}

fn fault_of(file: &str, source: &str) -> Option<Cause> {
    let manifest = match json::parse(source) {
        Ok(manifest) => manifest,
        Err(json::Invalid { error, repaired }) => {
            let place = Place::new(file, error.line).at_column(error.column);
            return Some(Cause::new(place, format!("{}, {SKIPPED}", error.message)).with_repair(source, repaired));
        }
    };
    if manifest.str_at("name").is_none() {
        return Some(Cause::new(Place::new(file, 1), format!("The manifest has no `name`, {SKIPPED}")));
    }
    let node = bad_path(&manifest)?;
    let text = format!(
        "Each of `agents` must be a `.md` file whose path starts with `./`, and {} is not, {SKIPPED} \
         Without that key, all of `agents/` loads.",
        code(&node.to_js_string())
    );
    Some(Cause::new(node.place(file, source), text))
}

fn bad_path(manifest: &Node) -> Option<&Node> {
    let is_valid = |path: &str| path.starts_with("./") && path.ends_with(".md");
    manifest.get("agents")?.one_or_many().iter().find(|node| !node.as_str().is_some_and(is_valid))
}
