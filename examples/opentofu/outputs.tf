output "ssh" {
  value = "ssh -p ${dcsuite_cluster.training.ssh_port} ${dcsuite_cluster.training.ssh_user}@${dcsuite_cluster.training.ssh_host}"
}

output "urls" {
  value = merge(dcsuite_template.jupyterlab.urls, { tensorboard = dcsuite_port.tensorboard.url })
}

output "jupyterlab" {
  value     = dcsuite_template.jupyterlab.outputs
  sensitive = true
}

output "stable_image_version" {
  description = "Give it to the cluster as image_version, with allow_reimage, to move there."
  value       = data.dcsuite_image.stable.version
}
