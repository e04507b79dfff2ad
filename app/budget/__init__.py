"""What washing will take and cost over the coming years, beside the utility's calendar."""
