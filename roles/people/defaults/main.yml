---
people_shared_user: cluster
people_follow_jobs: true
