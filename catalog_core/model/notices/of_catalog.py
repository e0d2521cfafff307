"""What is said of the catalog as a whole, and of lineage and impact."""

from catalog_core.model.notices.kinds import Kind

KINDS = {
    "and_more": Kind("{items} and {count} more", "{items}等（另有 {count} 个）"),
}
