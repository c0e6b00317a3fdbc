variable "profile" {
  description = "The class of machine. `dcs profile list` shows them."
  type        = string
}

variable "public_key" {
  description = "The SSH key with which you log in. It must not be saved with DC Suite yet."
  type        = string
}

variable "node_count" {
  type    = number
  default = 2
}

variable "allow_shrink" {
  description = "Nodes that leave the cluster are erased."
  type        = bool
  default     = false
}

variable "datasets_gib" {
  type    = number
  default = 100
}

variable "protect_datasets" {
  description = "Apply this as false before a destroy, which erases the volume."
  type        = bool
  default     = true
}

variable "reserved_until" {
  description = "Reserve the nodes until then, such as 2030-03-01T08:00:00Z."
  type        = string
  default     = null
}
