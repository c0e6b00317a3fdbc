#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: image_import
short_description: Make a golden image of a raw or qcow2 disk image
description:
  - The disk needs a GPT, C(EFI/BOOT/BOOTX64.EFI) in an EFI partition, and an ext4 root as its last partition.
  - Nothing in it is run or mounted. It may have up to 256 GiB.
requirements: [e2fsprogs, fdisk, mtools, qemu-utils, zstd]
author: [DC Suite maintainers]
options:
  url:
    description: Where the image is, by HTTP or HTTPS.
    type: str
    required: true
  sha256:
    description: The checksum of that file.
    type: str
    required: true
  dest:
    description: The directory to create. A finished image there is never replaced.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Import an image
  dcsuite.metal.image_import:
    url: https://images.example.com/gpu-7.qcow2
    sha256: "{{ checksum }}"
    dest: /srv/dcsuite/images/gpu-7
"""

RETURN = r"""
lacking:
  description: What clusters need, and the image does not seem to have.
  returned: success
  type: list
"""

from pathlib import Path
from typing import Any

from ..module_utils.foreign_image import import_image
from ..module_utils.node_module import run_module


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    dest = Path(params["dest"])
    changed = not (dest / "manifest.json").exists()
    lacking = import_image(params["url"], params["sha256"], dest) if changed and not check_mode else []
    return {"changed": changed, "lacking": lacking}


def main() -> None:
    url = {"required": True, "no_log": True}
    dest = {"type": "path", "required": True}
    run_module({"url": url, "sha256": {"required": True}, "dest": dest}, act)


if __name__ == "__main__":
    main()
