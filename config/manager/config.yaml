apiVersion: config.tenderfleet.io/v1beta1
kind: ControllerManagerConfiguration
