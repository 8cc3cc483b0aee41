"""Problems whose task was written for OpenEvolve, ShinkaEvolve or SkyDiscover."""
