"""Having cron or systemd start the night."""
