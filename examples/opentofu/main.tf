# A cluster on reserved nodes, with a volume that outlives it, JupyterLab and a published port.
# docs/opentofu.md says how to run it.

terraform {
  required_providers {
    dcsuite = { source = "dcsuite.invalid/dcsuite/dcsuite" }
  }
}

# It uses DCS_URL and DCS_TOKEN, or else what `dcs login` has stored.
provider "dcsuite" {}

data "dcsuite_profile" "nodes" {
  name = var.profile
}

data "dcsuite_image" "stable" {
  name = data.dcsuite_profile.nodes.image
}

resource "dcsuite_ssh_key" "mine" {
  name       = "training"
  public_key = var.public_key
}

# Only those who may promise nodes can make one.
resource "dcsuite_reservation" "training" {
  count      = var.reserved_until == null ? 0 : 1
  name       = "training"
  profile    = data.dcsuite_profile.nodes.name
  node_count = var.node_count
  ends_at    = var.reserved_until
}

resource "dcsuite_cluster" "training" {
  name         = "training"
  profile      = data.dcsuite_profile.nodes.name
  node_count   = var.node_count
  allow_shrink = var.allow_shrink
  ssh_keys     = [dcsuite_ssh_key.mine.public_key]

  scheduler_inputs = {
    partitions = jsonencode(["debug Nodes=ALL MaxTime=30"])
  }

  depends_on = [dcsuite_reservation.training]

  lifecycle {
    postcondition {
      condition     = contains(["READY", "READY_DEGRADED"], self.state)
      error_message = "The cluster is not ready yet. Apply again to wait for it."
    }
  }
}

resource "dcsuite_volume" "datasets" {
  name                = "datasets"
  size_gib            = var.datasets_gib
  deletion_protection = var.protect_datasets
}

resource "dcsuite_volume_attachment" "datasets" {
  cluster_id = dcsuite_cluster.training.id
  volume_id  = dcsuite_volume.datasets.id
  path       = "/datasets"
}

resource "dcsuite_template" "jupyterlab" {
  cluster_id = dcsuite_cluster.training.id
  name       = "jupyterlab"

  inputs = {
    packages = jsonencode(["numpy"])
  }
}

resource "dcsuite_port" "tensorboard" {
  cluster_id = dcsuite_cluster.training.id
  name       = "tensorboard"
  port       = 6006
}
