"""Each module has a `story(dcs, site, directory)` of commands, which test_cli_nouns.py tells on a new site."""
