"""The records that the scheduler, the gateway and a visit share: plan, job and lease."""
