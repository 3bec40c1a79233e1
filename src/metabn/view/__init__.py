"""Pictures, notebook displays, the interactive page and the report."""

lazy from metabn.view.handover import report as report
lazy from metabn.view.page.explorer import Explorer as Explorer, explore as explore
lazy from metabn.view.pictures.drawing import draw as draw
lazy from metabn.view.pictures.picture import Picture as Picture
